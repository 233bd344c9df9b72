#include "core/text.hpp"
#include "ops/extension.hpp"
#include "ops/support.hpp"
#include "tercet/errors.hpp"
#include "tercet/rearrangement.hpp"

namespace tercet {
namespace {

/// The shift along each axis of `shape`, from 0 up to its length.
Shape net_shifts(const Shape& shape, const Shape& shifts, const Shape& axes) {
  if (shifts.size() != axes.size() && shifts.size() != 1 && axes.size() != 1)
    throw ValueError(text("roll: the shifts {} and the axes {} differ in number", shifts, axes));
  Shape net = Shape::filled(shape.size(), 0);
  const int count = axes.size() == 1 ? shifts.size() : axes.size();
  for (int i = 0; i < count; ++i) {
    const int axis = ops::normalize_axis("roll", axes[i % axes.size()], shape.size());
    const std::int64_t length = shape[axis];
    if (length > 0)
      net[axis] = (net[axis] + (shifts[i % shifts.size()] % length) + length) % length;
  }
  return net;
}

}  // namespace

Tensor roll(const Tensor& x, const Shape& shift, const RollOptions& options) {
  if (!options.axis)
    return reshape(roll(reshape(x, {x.size()}), shift, {.axis = Shape{0}}), x.shape());
  const Shape shifts = net_shifts(x.shape(), shift, *options.axis);
  std::vector<ops::Stretch> stretches;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (shifts[axis] != 0)
      stretches.push_back({.axis = axis, .start = -shifts[axis], .length = x.shape()[axis]});
  }
  if (x.size() == 0) stretches.clear();
  return ops::extended("roll", x, stretches, PadMode::wrap);
}

}  // namespace tercet
