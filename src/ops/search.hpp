// Binary search, for the functions that are built on it.
#pragma once

#include "tercet/sets.hpp"

namespace tercet::ops {

/// For each of `values`, how many elements of the rising vector `sorted` go before it, as int32 if
/// that can count them. Both are compared as `dtype`; complex numbers by their real parts first.
[[nodiscard]] Tensor count_preceding(const char* function, const Tensor& sorted,
                                     const Operand& values, DType dtype, Side side);

}  // namespace tercet::ops
