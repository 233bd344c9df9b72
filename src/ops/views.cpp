// The functions that only change a layout. Each makes its result in one step from its argument,
// which is how `Tensor::alias` knows it for a view.
#include <algorithm>

#include "core/text.hpp"
#include "ops/support.hpp"
#include "tercet/errors.hpp"
#include "tercet/manipulation.hpp"

namespace tercet {
namespace {

using graph::layout_of;
using graph::with_layout;

Shape resolve_shape(const Shape& from, const Shape& wanted) {
  Shape shape = wanted;
  auto* const unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  if (std::ranges::count(shape, -1) > 0) {
    throw ValueError(text("reshape: only one length of {} can be -1", wanted));
  }
  ops::check_shape("reshape", shape);
  const bool ambiguous = unknown != shape.end() && shape.product() == 0;
  if (unknown != shape.end() && !ambiguous) *unknown = from.product() / shape.product();
  if (ambiguous || shape.product() != from.product()) {
    throw ValueError(text("reshape: the {} elements of shape {} do not make the shape {}",
                          from.product(), from, wanted));
  }
  return shape;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape, const ReshapeOptions& options) {
  const Shape resolved = resolve_shape(x.shape(), shape);
  if (options.copy != true) {
    if (std::optional<Layout> layout = layout_of(x).reshaped(resolved))
      return with_layout(x, std::move(*layout));
  }
  if (options.copy == false) {
    throw ValueError(text("reshape: shape {} with strides {} has no view of shape {}; allow a copy",
                          x.shape(), x.strides(), resolved));
  }
  return graph::tensor_of({.value = graph::copy_of("reshape", graph::view_of(x)),
                           .layout = Layout::contiguous(resolved)});
}

Tensor permute_dims(const Tensor& x, const Shape& axes) {
  if (axes.size() != x.ndim()) {
    throw AxisError(text("permute_dims: {} does not name each of the {} axes", axes, x.ndim()));
  }
  return with_layout(x, layout_of(x).permuted(ops::normalize_axes("permute_dims", axes, x.ndim())));
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.ndim() < 2) {
    throw ValueError(
        text("matrix_transpose: x has shape {}, and needs at least two axes", x.shape()));
  }
  return moveaxis(x, -1, -2);
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const Shape from = ops::normalize_axes("moveaxis", source, x.ndim());
  const Shape to = ops::normalize_axes("moveaxis", destination, x.ndim());
  if (from.size() != to.size()) {
    throw ValueError(text("moveaxis: the axes {} and the places {} differ in number", from, to));
  }
  Shape order = x.shape();
  const auto place = [&](const Shape& axes, const Shape& places) {
    for (int i = 0; i < axes.size(); ++i) order[places[i]] = axes[i];
  };
  place(from, to);
  place(ops::other_axes(from, x.ndim()), ops::other_axes(to, x.ndim()));
  return with_layout(x, layout_of(x).permuted(order));
}

Tensor expand_dims(const Tensor& x, const Axes& axis) {
  const std::optional<Shape>& chosen = axis.chosen();
  if (!chosen) throw AxisError("expand_dims: the new axes have to be named");
  Shape places = ops::normalize_axes("expand_dims", axis, x.ndim() + chosen->size());
  std::ranges::sort(places);
  Shape shape = x.shape();
  for (const std::int64_t place : places) shape.insert(static_cast<int>(place), 1);
  ops::check_shape("expand_dims", shape);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& axis) {
  Shape dropped;
  for (const std::int64_t candidate : ops::normalize_axes("squeeze", axis, x.ndim())) {
    if (x.shape()[candidate] == 1) {
      dropped.push_back(candidate);
    } else if (axis.chosen()) {
      throw ValueError(
          text("squeeze: axis {} of shape {} does not have length 1", candidate, x.shape()));
    }
  }
  return with_layout(x, layout_of(x).permuted(ops::other_axes(dropped, x.ndim())));
}

Tensor flip(const Tensor& x, const Axes& axis) {
  Layout layout = layout_of(x);
  for (const std::int64_t flipped : ops::normalize_axes("flip", axis, x.ndim())) {
    if (x.size() == 0) continue;
    layout.offset += layout.strides[flipped] * (layout.shape[flipped] - 1);
    layout.strides[flipped] = -layout.strides[flipped];
  }
  return with_layout(x, std::move(layout));
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  ops::check_shape("broadcast_to", shape);
  return with_layout(x, ops::broadcast_layout("broadcast_to", layout_of(x), shape));
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape result;
  for (const Shape& shape : shapes) {
    ops::check_shape("broadcast_shapes", shape);
    result = ops::broadcast_shape("broadcast_shapes", result, shape);
  }
  return result;
}

Tensor ascontiguousarray(const Tensor& x) {
  if (layout_of(x).is_contiguous()) return with_layout(x, layout_of(x));
  return graph::tensor_of(graph::copy_of("ascontiguousarray", graph::view_of(x)));
}

}  // namespace tercet
