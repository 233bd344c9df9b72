// Parts, windows and arbitrary strides, each tied to the tensor that it shows.
#include "tercet/views.hpp"

#include "tuples.hpp"

namespace tercet::python {

template <>
inline constexpr auto annotation<Cuts> = annotation<Shape>;

Cuts read(const Call& call, nb::handle object, As<Cuts> /*tag*/) {
  if (nb::hasattr(object, "tolist")) return read(call, object.attr("tolist")(), As<Cuts>{});
  if (is_array_like(object)) return read_as<Shape>(call, object);
  return read_as<std::int64_t>(call, object);
}

namespace {

TensorTuple tied_parts(const Tensor& x, std::vector<Tensor> parts) {
  for (Tensor& part : parts) part = x.alias(std::move(part));
  return to_tuple(std::move(parts));
}

void define_split(nb::module_& module, const char* name, decltype(&split) function,
                  const char* doc) {
  const auto parts_of = [=](Argument<Tensor> ary, Argument<Cuts> cuts, Argument<int> axis) {
    const Call call(name);
    const Tensor& x = ary.get(call);
    const TensorTuple parts = tied_parts(x, function(x, cuts.get(call), {.axis = axis.get(call)}));
    return nb::typed<nb::list, Tensor>(nb::list(parts));
  };
  module.def(name, parts_of, "ary"_a, "indices_or_sections"_a, "axis"_a = 0, doc);
}

TensorTuple unstacked(Argument<Tensor> x, Argument<int> axis) {
  const Call call("unstack");
  return tied_parts(x.get(call), unstack(x.get(call), {.axis = axis.get(call)}));
}

TensorTuple broadcast_together(const nb::args& arrays) {
  const auto tensors = read_as<std::vector<Tensor>>(Call("broadcast_arrays"), arrays);
  std::vector<Tensor> views = broadcast_arrays(tensors);
  for (std::size_t i = 0; i < views.size(); ++i) views[i] = tensors[i].alias(std::move(views[i]));
  return to_tuple(std::move(views));
}

Tensor raveled(const Tensor& x) { return x.alias(ravel(x)); }

Tensor swapped(const Tensor& x, int axis1, int axis2) { return x.alias(swapaxes(x, axis1, axis2)); }

Tensor tied_windows(const Tensor& x, const Shape& window_shape, const Axes& axis,
                    const Shape& step) {
  return x.alias(sliding_window_view(x, window_shape, {.axis = axis, .step = step}));
}

Shape strides_in_elements(const Shape& in_bytes, DType dtype) {
  Shape strides;
  for (const std::int64_t stride : in_bytes) {
    if (stride % itemsize(dtype) != 0) {
      throw ValueError("as_strided: the strides " + to_string(in_bytes) +
                       ", in bytes, have to be whole elements of " + to_string(dtype));
    }
    strides.push_back(stride / itemsize(dtype));
  }
  return strides;
}

Tensor restrided(const Tensor& x, const std::optional<Shape>& shape,
                 const std::optional<Shape>& strides) {
  const Shape lengths = shape.value_or(x.shape());
  return x.alias(strides ? as_strided(x, lengths, strides_in_elements(*strides, x.dtype()))
                         : as_strided(x, lengths));
}

}  // namespace

void bind_parts(nb::module_& module, TensorClass& tensor) {
  constexpr Gil gil = Gil::keep_if_small;
  define<gil>(module, "ravel", raveled, "a"_a,
              "The elements in row-major order as a vector: a view if they lie so without gaps.");
  define<gil>(tensor, "ravel", raveled, nb::is_method(), "See `tercet.ravel`.");
  define<gil>(module, "swapaxes", swapped, "a"_a, "axis1"_a, "axis2"_a,
              "A view with two axes exchanged.");
  define<gil>(tensor, "swapaxes", swapped, nb::is_method(), "axis1"_a, "axis2"_a,
              "See `tercet.swapaxes`.");
  module.def("broadcast_arrays", broadcast_together,
             nb::sig("def broadcast_arrays(*arrays: tercet.Tensor) -> tuple[tercet.Tensor, ...]"),
             "A view of each tensor, in the shape that they all broadcast to.");
  define_split(
      module, "split", split,
      "Views of a number of equal parts along an axis, or of those between some positions.");
  define_split(
      module, "array_split", array_split,
      "As `split`, but where the length does not divide, the first parts are longer by one.");
  module.def("unstack", unstacked, "x"_a, nb::kw_only(), "axis"_a = 0,
             "A view of `x` at each position along an axis, without that axis.");
  define<gil>(
      module, "sliding_window_view", tied_windows, "x"_a, "window_shape"_a, optional("axis"),
      nb::kw_only(), "step"_a = 1,
      "A view of the windows that fit in `x`, `step` apart, with their elements in new last\n"
      "axes. Windows that overlap cannot be written to.");
  define<gil>(module, "as_strided", restrided, "x"_a, optional("shape"), optional("strides"),
              "A view from the first element of `x`, with any shape, and strides in bytes.\n\n"
              "It may reach all of the tensor that `x` is a view of; further is a ValueError.");
  define(module, "shares_memory", shares_memory, "a"_a, "b"_a,
         "Whether `a` and `b` have an element in common. The answer is exact.");
}

}  // namespace tercet::python
