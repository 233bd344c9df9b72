#include "core/text.hpp"
#include "ops/support.hpp"
#include "tercet/errors.hpp"
#include "tercet/manipulation.hpp"

namespace tercet {
namespace {

/// The inputs are the source, seen from the result's corner; the fill; and for each padded axis,
/// the coordinate in the source and the source's length.
constexpr graph::Primitive pad_primitive{
    .name = "pad", .kind = graph::Kind::indexed, .lower = [](graph::Lowering& lowering) {
      ir::Value inside;
      for (int input = 2; input < lowering.input_count(); input += 2) {
        const ir::Value coordinate = lowering.input(input).real;
        const ir::Type bits = unsigned_type(coordinate.type());
        const ir::Value within =
            bitcast(coordinate, bits) < bitcast(lowering.input(input + 1).real, bits);
        inside = inside.is_set() ? inside & within : within;
      }
      const ir::Value here = lowering.builder().constant(ir::Type::i32, 0);
      return select(inside, lowering.load(here, inside), lowering.input(1));
    }};

Shape padded_shape(const Shape& shape, const std::vector<PadWidth>& widths) {
  Shape result = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before < 0 || after < 0) {
      throw ValueError(
          text("pad: the widths ({}, {}) of axis {} cannot be negative", before, after, axis));
    }
    ops::check_shape("pad", {std::max(before, after)});
    result[axis] += before + after;
  }
  ops::check_shape("pad", result);
  return result;
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const PadOptions& options) {
  if (std::ssize(widths) != x.ndim()) {
    if (widths.size() == 1)
      return pad(x, std::vector(static_cast<std::size_t>(x.ndim()), widths.front()), options);
    throw ValueError(
        text("pad: {} pairs of widths were given for the shape {}", widths.size(), x.shape()));
  }
  const Shape shape = padded_shape(x.shape(), widths);
  const Device device = x.device();
  graph::View fill = ops::constant("pad", options.constant_values, x.dtype(), device, shape);
  if (x.size() == 0) return graph::tensor_of(std::move(fill));
  if (shape == x.shape()) return graph::tensor_of(graph::copy_of("pad", graph::view_of(x)));

  graph::Call call{.primitive = &pad_primitive,
                   .function = "pad",
                   .backend = &backend_of(device),
                   .dtype = x.dtype(),
                   .shape = shape,
                   .inputs = {ops::storable(graph::view_of(x)), std::move(fill)},
                   .parameters = {0, 1, 0}};
  call.inputs[0].layout.shape = shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (shape[axis] == x.shape()[axis]) continue;
    call.inputs[0].layout.offset -= widths[axis].before * call.inputs[0].layout.strides[axis];
    Layout coordinate{
        .shape = shape, .strides = Shape::filled(x.ndim(), 0), .offset = -widths[axis].before};
    coordinate.strides[axis] = 1;
    const DType dtype = ops::index_dtype(shape[axis]);
    call.inputs.push_back(ops::positions(coordinate, dtype, device));
    call.inputs.push_back(ops::operand_as("pad", x.shape()[axis], dtype, device, shape));
  }
  return graph::tensor_of(graph::apply(std::move(call)));
}

}  // namespace tercet
