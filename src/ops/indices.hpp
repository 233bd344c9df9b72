// Tensors that are used as indices.
#pragma once

#include "ops/support.hpp"
#include "tercet/indexing.hpp"

namespace tercet::ops {

/// `indices` as int32 or int64, whichever can count to `length`. An unsigned index that is too
/// large for that stays out of range.
/// @throws TypeError unless they are integers.
[[nodiscard]] View as_indices(const char* function, const Tensor& indices, std::int64_t length);

/// `indices` counted from the front of `axis`, which has `length`. One that is out of range is an
/// IndexError, as for `gather`.
[[nodiscard]] Tensor checked_indices(const char* function, const Tensor& indices, int axis,
                                     std::int64_t length);

/// Computes `x`, and waits to learn whether an index on the way to it was out of range.
void await_faults(const Tensor& x);

/// `take` and `scatter`, under other names.
[[nodiscard]] Tensor take(const char* function, const Tensor& x, const Tensor& indices, int axis);
[[nodiscard]] Tensor scatter(const char* function, const Tensor& x, const Tensor& indices,
                             const Operand& src, const ScatterOptions& options);

/// Checks that `indices` can go with `x` in a gather or a scatter, and normalizes the axis.
[[nodiscard]] int check_along_axis(const char* function, const Tensor& x, const Tensor& indices,
                                   int axis);

}  // namespace tercet::ops
