#include "ops/checks.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::ops {
namespace {

/// So that sizes in bytes, and sums of a few positions, fit 64 bits.
constexpr std::int64_t max_size = std::int64_t{1} << 58;

}  // namespace

int normalize_axis(const char* function, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw AxisError(
        text("{}: axis {} is out of range for a tensor with {} axes", function, axis, rank));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape normalize_axes(const char* function, const Axes& axes, int rank) {
  const std::optional<Shape>& chosen = axes.chosen();
  if (!chosen) return other_axes({}, rank);
  Shape result;
  for (const std::int64_t given : *chosen) {
    const int axis = normalize_axis(function, given, rank);
    if (std::ranges::count(result, axis) > 0) {
      throw AxisError(text("{}: axis {} is given twice in {}", function, axis, *chosen));
    }
    result.push_back(axis);
  }
  return result;
}

Shape other_axes(const Shape& axes, int rank) {
  Shape others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  return others;
}

void check_shape(const char* function, const Shape& shape) {
  if (shape.size() > max_rank) {
    throw ValueError(
        text("{}: a tensor has at most {} axes, not {}", function, max_rank, shape.size()));
  }
  std::int64_t size = 1;
  for (const std::int64_t length : shape) {
    if (length < 0)
      throw ValueError(text("{}: the shape {} has a negative length", function, shape));
    if (__builtin_mul_overflow(size, std::max<std::int64_t>(length, 1), &size) || size > max_size) {
      throw ValueError(text("{}: the shape {} has more than 2^58 elements", function, shape));
    }
  }
}

Shape broadcast_shape(const char* function, const Shape& a, const Shape& b) {
  const bool a_is_longer = a.size() >= b.size();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& length = result[result.size() - shorter.size() + axis];
    if (length == 1) {
      length = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != length) {
      throw ValueError(text("{}: the shapes {} and {} do not broadcast", function, a, b));
    }
  }
  check_shape(function, result);
  return result;
}

Layout broadcast_layout(const char* function, const Layout& layout, const Shape& shape) {
  std::optional<Layout> repeated = layout.broadcast(shape);
  if (!repeated) {
    throw ValueError(
        text("{}: the shape {} does not broadcast to {}", function, layout.shape, shape));
  }
  return std::move(*repeated);
}

void check_same_device(const char* function, Device a, Device b) {
  if (a != b) {
    throw DeviceError(
        text("{}: one operand is on {} and another is on {}; move one with to_device()", function,
             a, b));
  }
}

void check_real(const char* function, const Tensor& x) {
  if (is_complex(x.dtype())) {
    throw TypeError(
        text("{}: {} numbers have no order; compare abs(x) or real(x)", function, x.dtype()));
  }
}

void check_same_kind(const char* function, DType from, DType to) {
  if (kind_rank(from) > kind_rank(to)) {
    throw TypeError(text("{}: cannot write {} values into a tensor of {}; cast them with astype()",
                         function, from, to));
  }
}

}  // namespace tercet::ops
