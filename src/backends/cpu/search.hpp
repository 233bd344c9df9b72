// Skipping the elements that cannot be among the first few of a sorted row.
#pragma once

#include <cstdint>

#include "tercet/dtype.hpp"

namespace tercet::cpu {

/// The place of the first of `count` elements that may sort before `*bound`, else `count`. Where
/// either is NaN, it may.
using Search = std::int64_t (*)(const void* elements, std::int64_t count, const void* bound);

/// For a wide, real dtype.
[[nodiscard]] Search search_function(DType dtype, bool descending);

}  // namespace tercet::cpu
