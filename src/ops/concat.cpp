#include <utility>

#include "core/text.hpp"
#include "graph/derivatives.hpp"
#include "graph/evaluate.hpp"
#include "graph/run.hpp"
#include "ops/pointwise.hpp"
#include "ops/support.hpp"
#include "tercet/errors.hpp"
#include "tercet/manipulation.hpp"

namespace tercet {
namespace {

constexpr graph::Derivatives concat_derivatives{
    .jvp = graph::linear,
    .vjp =
        [](graph::Point& at) {
          const std::int64_t axis = at.parameters[0];
          Layout part = graph::layout_of(at.dy());
          graph::Changes parts;
          for (const graph::Port& input : at.inputs) {
            part.shape = input.layout.shape;
            parts.emplace_back(graph::with_layout(at.dy(), part));
            part.offset += part.shape[axis] * part.strides[axis];
          }
          return parts;
        },
    .reads = graph::Reads::nothing};

/// The parameter is the axis. Each input is computed straight into its part of the result.
constexpr graph::Primitive concat_primitive{
    .name = "concat",
    .kind = graph::Kind::immediate,
    .run = [](graph::Run& run) -> std::vector<Array> {
      const graph::Call& call = run.call();
      const std::int64_t axis = call.parameters[0];
      const Array result = run.backend().allocate(call.dtype, call.shape);
      Array part = result;
      for (int input = 0; std::cmp_less(input, call.inputs.size()); ++input) {
        part.layout.shape = call.inputs[input].layout.shape;
        run.write_input(input, part);
        part.layout.offset += part.layout.shape[axis] * part.layout.strides[axis];
      }
      return {result};
    },
    .derivatives = &concat_derivatives};

/// Inputs are written one by one, so terms that several of them reduce would be stored in between.
/// Those that are small beside their terms are computed together first.
void evaluate_reductions(const graph::Views& inputs) {
  constexpr std::int64_t least_shrinking = 4;
  std::vector<graph::Value> reduced;
  for (const auto& [value, layout] : inputs) {
    if (!value->is_stored() && value->extent.terms / least_shrinking >= value->size() &&
        layout.size() >= value->size())
      reduced.push_back(value);
  }
  if (reduced.size() > 1) graph::evaluate_each(reduced);
}

template <class Reshape>
Tensor join(const char* function, const std::vector<Tensor>& tensors, int given_axis,
            const Reshape& reshape) {
  if (tensors.empty()) throw ValueError(text("{}: there are no tensors to join", function));
  const std::vector<Operand> operands(tensors.begin(), tensors.end());
  graph::Call call{.primitive = &concat_primitive,
                   .function = function,
                   .backend = &backend_of(tensors.front().device()),
                   .dtype = ops::result_type(function, operands)};
  for (const Tensor& tensor : tensors) {
    call.inputs.push_back(ops::cast(function, graph::view_of(reshape(tensor)), call.dtype));
  }
  call.shape = call.inputs.front().layout.shape;
  const int axis = ops::normalize_axis(function, given_axis, call.shape.size());
  call.shape[axis] = 0;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    Shape others = call.inputs[i].layout.shape;
    const std::int64_t length =
        axis < others.size() ? std::exchange(others[axis], call.shape[axis]) : 0;
    if (others != call.shape) {
      throw ValueError(
          text("{}: tensor {} has shape {}, which does not join the first one's {} along axis {}",
               function, i, tensors[i].shape(), tensors.front().shape(), axis));
    }
    call.shape[axis] += length;
    ops::check_shape(function, call.shape);
  }
  call.parameters = {axis};
  evaluate_reductions(call.inputs);
  return graph::tensor_of(graph::apply(std::move(call)));
}

}  // namespace

Tensor concat(const std::vector<Tensor>& tensors, const ConcatOptions& options) {
  return join("concat", tensors, options.axis.value_or(0),
              [&](const Tensor& x) { return options.axis ? x.alias() : reshape(x, {x.size()}); });
}

Tensor stack(const std::vector<Tensor>& tensors, const StackOptions& options) {
  return join("stack", tensors, options.axis, [&](const Tensor& x) {
    return expand_dims(x, ops::normalize_axis("stack", options.axis, x.ndim() + 1));
  });
}

}  // namespace tercet
