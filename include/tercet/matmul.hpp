// Matrix products.
#pragma once

#include "tercet/tensor.hpp"

namespace tercet {

/// Multiplies the matrices in the last two axes; the axes before them broadcast. A vector is a row
/// on the left and a column on the right. Sums are at least 32 bits wide, and float32 is not
/// rounded to a shorter format on the way.
///
///     matmul(ones({5, 2, 3}), ones({3}));  // shape (5, 2)
///
/// @throws ValueError if an operand has no axes, or the inner lengths differ.
[[nodiscard]] Tensor matmul(const Tensor& x1, const Tensor& x2);

}  // namespace tercet
