#include "tercet/rearrangement.hpp"

#include "tercet/creation.hpp"
#include "tuples.hpp"

namespace tercet::python {
namespace {

/// What `repeat` takes for its counts.
struct Repeats {};

}  // namespace

template <>
inline constexpr auto annotation<Repeats> = const_name("tercet.Tensor | tercet._Shape");

namespace {

OperandValue read(const Call& call, nb::handle object, As<Repeats> /*tag*/) {
  if (const Tensor* counts = as_tensor(object)) return {counts};
  if (const auto count = try_number(call, object)) return {*count};
  const auto counts = read_as<Shape>(call, object);
  const Device device = call.first->device();
  return {asarray(counts, {.dtype = device_info(device).integer_dtype(), .device = device})};
}

Tensor repeated(Argument<Tensor> argument, Argument<Repeats> repeats,
                Argument<std::optional<int>> axis) {
  const Call call("repeat", {argument.object});
  const Tensor& x = argument.get(call);
  return invoke<Gil::release>(call, repeat, x, repeats.get(call),
                              RepeatOptions{.axis = axis.get(call)});
}

TensorTuple grids(const nb::args& arrays, Argument<std::string> indexing) {
  const Call call("meshgrid");
  const MeshgridOptions options{.indexing = static_cast<Indexing>(
                                    read_choice(call, indexing.object, "indexing", {"xy", "ij"}))};
  return to_tuple(
      invoke<Gil::release>(call, meshgrid, read_as<std::vector<Tensor>>(call, arrays), options));
}

}  // namespace

void bind_rearrangement(nb::module_& module, TensorClass& tensor) {
  module.def("repeat", repeated, "x"_a, "repeats"_a, nb::kw_only(), optional("axis"),
             "Each slice along an axis, `repeats` times in a row; each element, for None.\n\n"
             "`repeats` is one count, or one for each slice.");
  tensor.def("repeat", repeated, "repeats"_a, optional("axis"), "See `tercet.repeat`.");
  define(module, "tile", tile, "x"_a, "repetitions"_a,
         "All of `x`, `repetitions[i]` times along axis `i`.");
  define(
      module, "roll",
      +[](const Tensor& x, const Shape& shift, const std::optional<Shape>& axis) {
        return roll(x, shift, {.axis = axis});
      },
      "x"_a, "shift"_a, nb::kw_only(), optional("axis"),
      "Moves elements toward the end of some axes; those that pass it come back at the start.\n\n"
      "For None, they move through the flattened tensor.");
  module.def("meshgrid", grids, "arrays"_a, "indexing"_a = "xy",
             nb::sig("def meshgrid(*arrays: tercet.Tensor, indexing: str = 'xy') -> "
                     "tuple[tercet.Tensor, ...]"),
             "Each vector, repeated over the grid that they all span.\n\n"
             "The first two run along axes 1 and 0 for 'xy', and along 0 and 1 for 'ij'.");
  define(module, "diag", diag, "v"_a, "k"_a = 0,
         "A matrix with the vector `v` on diagonal `k`, or a copy of that diagonal of a matrix.");
  define(module, "diagflat", diagflat, "v"_a, "k"_a = 0,
         "A square matrix with the flattened `v` on diagonal `k`.");
}

}  // namespace tercet::python
