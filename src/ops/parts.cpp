// Views of parts and windows. As in `views.cpp`, each is made in one step from its argument.
#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "ops/support.hpp"
#include "tercet/errors.hpp"
#include "tercet/manipulation.hpp"
#include "tercet/views.hpp"

namespace tercet {
namespace {

/// The part from `start` up to `stop` along `axis`, which count as the ends of a slice do.
Layout part_between(Layout layout, int axis, std::int64_t start, std::int64_t stop) {
  const std::int64_t length = layout.shape[axis];
  const auto from_front = [&](std::int64_t end) {
    return std::clamp<std::int64_t>(end < 0 ? end + length : end, 0, length);
  };
  layout.shape[axis] = std::max<std::int64_t>(from_front(stop) - from_front(start), 0);
  if (layout.size() > 0) layout.offset += from_front(start) * layout.strides[axis];
  return layout;
}

std::vector<Tensor> even_parts(const Tensor& x, int axis, std::int64_t count) {
  const std::int64_t length = x.shape()[axis];
  const auto start = [&](std::int64_t part) {
    return (part * (length / count)) + std::min(part, length % count);
  };
  std::vector<Tensor> parts;
  parts.reserve(static_cast<std::size_t>(count));
  for (std::int64_t part = 0; part < count; ++part) {
    parts.push_back(
        ops::with_layout(x, part_between(ops::layout_of(x), axis, start(part), start(part + 1))));
  }
  return parts;
}

std::vector<Tensor> cut_into_parts(const char* function, const Tensor& x, const Cuts& cuts,
                                   int axis) {
  if (const auto* count = std::get_if<std::int64_t>(&cuts.value())) {
    if (*count <= 0)
      throw ValueError(
          text("{}: the number of parts has to be positive, not {}", function, *count));
    ops::check_shape(function, {*count});
    return even_parts(x, axis, *count);
  }
  Shape stops = std::get<Shape>(cuts.value());
  stops.push_back(x.shape()[axis]);
  std::vector<Tensor> parts;
  std::int64_t start = 0;
  for (const std::int64_t stop : stops) {
    parts.push_back(ops::with_layout(x, part_between(ops::layout_of(x), axis, start, stop)));
    start = stop;
  }
  return parts;
}

/// Adds a last axis that runs along a window of `width` on `axis`.
void add_window(Layout& layout, int axis, std::int64_t width) {
  if (width < 0 || width > layout.shape[axis]) {
    throw ValueError(
        text("sliding_window_view: a window of {} does not fit the length {} of axis {}", width,
             layout.shape[axis], axis));
  }
  layout.shape[axis] -= width - 1;
  layout.shape.push_back(width);
  layout.strides.push_back(layout.strides[axis]);
}

void keep_every(Layout& layout, int axis, std::int64_t step) {
  if (step <= 0)
    throw ValueError(text("sliding_window_view: a step has to be positive, not {}", step));
  layout.shape[axis] = ((layout.shape[axis] - 1) / step) + 1;
  if (layout.shape[axis] > 1) layout.strides[axis] *= step;
}

/// Whether `layout` stays within `size` elements, however large its strides are.
bool stays_within(const Layout& layout, std::int64_t size) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t longest = size / std::max<std::int64_t>(layout.shape[axis] - 1, 1);
    if (layout.strides[axis] > longest || layout.strides[axis] < -longest) return false;
  }
  const Reach reach = layout.reach();
  return reach.low >= 0 && reach.high < size;
}

}  // namespace

Tensor ravel(const Tensor& x) {
  return reshape(x, {x.size()}, {.copy = !ops::layout_of(x).is_contiguous()});
}

Tensor swapaxes(const Tensor& x, int axis1, int axis2) {
  Shape order = ops::other_axes({}, x.ndim());
  std::swap(order[ops::normalize_axis("swapaxes", axis1, x.ndim())],
            order[ops::normalize_axis("swapaxes", axis2, x.ndim())]);
  return permute_dims(x, order);
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  Shape shape;
  for (const Tensor& x : tensors) {
    ops::check_same_device("broadcast_arrays", tensors.front().device(), x.device());
    shape = ops::broadcast_shape("broadcast_arrays", shape, x.shape());
  }
  std::vector<Tensor> views;
  views.reserve(tensors.size());
  for (const Tensor& x : tensors) views.push_back(broadcast_to(x, shape));
  return views;
}

std::vector<Tensor> split(const Tensor& x, const Cuts& cuts, const SplitOptions& options) {
  const int axis = ops::normalize_axis("split", options.axis, x.ndim());
  const auto* count = std::get_if<std::int64_t>(&cuts.value());
  if (count != nullptr && *count > 0 && x.shape()[axis] % *count != 0) {
    throw ValueError(text("split: axis {} of shape {} has no {} equal parts; use array_split()",
                          axis, x.shape(), *count));
  }
  return cut_into_parts("split", x, cuts, axis);
}

std::vector<Tensor> array_split(const Tensor& x, const Cuts& cuts, const SplitOptions& options) {
  return cut_into_parts("array_split", x, cuts,
                        ops::normalize_axis("array_split", options.axis, x.ndim()));
}

std::vector<Tensor> unstack(const Tensor& x, const SplitOptions& options) {
  const int axis = ops::normalize_axis("unstack", options.axis, x.ndim());
  const Shape others = ops::other_axes({axis}, x.ndim());
  std::vector<Tensor> slices;
  slices.reserve(static_cast<std::size_t>(x.shape()[axis]));
  for (std::int64_t i = 0; i < x.shape()[axis]; ++i) {
    slices.push_back(
        ops::with_layout(x, part_between(ops::layout_of(x), axis, i, i + 1).permuted(others)));
  }
  return slices;
}

Tensor sliding_window_view(const Tensor& x, const Shape& window_shape,
                           const WindowOptions& options) {
  const char* function = "sliding_window_view";
  const Shape axes = options.axis.chosen().value_or(ops::other_axes({}, x.ndim()));
  const Shape steps =
      options.step.size() == 1 ? Shape::filled(axes.size(), options.step[0]) : options.step;
  if (window_shape.size() != axes.size() || steps.size() != axes.size()) {
    throw ValueError(text("{}: the window {} and the step {} do not match the axes {}", function,
                          window_shape, options.step, axes));
  }
  const auto axis = [&](int i) { return ops::normalize_axis(function, axes[i], x.ndim()); };
  Layout layout = ops::layout_of(x);
  for (int i = 0; i < axes.size(); ++i) add_window(layout, axis(i), window_shape[i]);
  for (int i = 0; i < axes.size(); ++i) keep_every(layout, axis(i), steps[i]);
  ops::check_shape(function, layout.shape);
  return ops::with_layout(x, std::move(layout));
}

Tensor as_strided(const Tensor& x, const Shape& shape, const Shape& strides) {
  ops::check_shape("as_strided", shape);
  if (strides.size() != shape.size()) {
    throw ValueError(text("as_strided: the shape {} needs {} strides, not {}", shape, shape.size(),
                          strides.size()));
  }
  if (shape.product() == 0) return ops::with_layout(x, Layout::contiguous(shape));
  const std::int64_t size = ops::view_of(x).value->size();
  Layout layout{.shape = shape, .strides = strides, .offset = ops::layout_of(x).offset};
  for (int axis = 0; axis < shape.size(); ++axis) {
    // No step is taken along such an axis, so any stride will do.
    if (shape[axis] == 1) layout.strides[axis] = std::clamp(strides[axis], -size, size);
  }
  if (!stays_within(layout, size)) {
    throw ValueError(
        text("as_strided: the shape {}, with steps of {} elements from element {}, leaves a buffer "
             "of {} elements",
             shape, strides, layout.offset, size));
  }
  return ops::with_layout(x, std::move(layout));
}

Tensor as_strided(const Tensor& x, const Shape& shape) {
  ops::check_shape("as_strided", shape);
  const bool is_row_major = ops::layout_of(x).is_contiguous();
  return as_strided(x, shape, is_row_major ? Layout::contiguous(shape).strides : x.strides());
}

}  // namespace tercet
