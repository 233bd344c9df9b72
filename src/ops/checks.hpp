// Checks of arguments that many functions share. Each error names `function`.
#pragma once

#include <cstdint>

#include "core/layout.hpp"
#include "tercet/tensor.hpp"

namespace tercet::ops {

/// `axis` counted from the front.
/// @throws AxisError
[[nodiscard]] int normalize_axis(const char* function, std::int64_t axis, int rank);

/// The same for several, in their order.
[[nodiscard]] Shape normalize_axes(const char* function, const Axes& axes, int rank);

/// The axes of a tensor of `rank` that are not among `axes`.
[[nodiscard]] Shape other_axes(const Shape& axes, int rank);

/// @throws ValueError if a length is negative, there are too many axes or the size overflows.
void check_shape(const char* function, const Shape& shape);

/// @throws ValueError if they do not broadcast.
[[nodiscard]] Shape broadcast_shape(const char* function, const Shape& a, const Shape& b);

/// @throws ValueError if `layout` does not broadcast to `shape`.
[[nodiscard]] Layout broadcast_layout(const char* function, const Layout& layout,
                                      const Shape& shape);

/// @throws DeviceError if the devices differ.
void check_same_device(const char* function, Device a, Device b);

/// @throws TypeError if `x` is complex, and so has no order.
void check_real(const char* function, const Tensor& x);

/// @throws TypeError if `from` is of a higher kind than `to`: bool, integer, real, complex.
void check_same_kind(const char* function, DType from, DType to);

/// 0 for bool, 1 for integers, 2 for reals and 3 for complex numbers.
constexpr int kind_rank(DType dtype) {
  return int{dtype != bool_} + int{is_inexact(dtype)} + int{is_complex(dtype)};
}

}  // namespace tercet::ops
