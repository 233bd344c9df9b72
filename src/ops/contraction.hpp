// Sums of products of two tensors, which `tensordot`, `einsum` and their kin are made of.
#pragma once

#include "tercet/tensor.hpp"

namespace tercet::ops {

/// The products of `a` and `b`, broadcast, in `dtype` widened so that they do not round.
[[nodiscard]] Tensor wide_products(const char* function, const Tensor& a, const Tensor& b,
                                   DType dtype);

/// The sums of `terms` along its last axis, as `dtype`.
[[nodiscard]] Tensor sum_rows(const char* function, const Tensor& terms, DType dtype);

/// `a` has the axes `[batch, left, summed]` and `b` has `[batch, summed, right]`, where each name
/// stands for any number of axes. The result has `[batch, left, right]`.
[[nodiscard]] Tensor contract(const char* function, const Tensor& a, const Tensor& b,
                              int batch_axes, int summed_axes);

}  // namespace tercet::ops
