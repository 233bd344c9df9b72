// The elements of a tensor as words, spelled as NumPy spells them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tercet/scalar.hpp"

namespace tercet::io {

/// Words of one width, in one notation, with their decimal points in one place.
[[nodiscard]] std::vector<std::string> aligned_words(std::span<const Scalar> values, DType dtype);

/// A value that stands alone, with all the digits that tell it from its neighbours.
[[nodiscard]] std::string lone_word(const Scalar& value, DType dtype);

}  // namespace tercet::io
