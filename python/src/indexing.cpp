// Gathers, scatters, sorting and matrix products.
#include "tercet/indexing.hpp"

#include <nanobind/stl/pair.h>

#include "tercet/matmul.hpp"
#include "tercet/sorting.hpp"
#include "tuples.hpp"

namespace tercet::python {

template <>
inline constexpr auto annotation<GatherMode> = const_name("typing.Literal['raise', 'fill']");
template <>
inline constexpr auto annotation<ScatterMode> = const_name("typing.Literal['raise', 'drop']");
template <>
inline constexpr auto annotation<Reduce> =
    const_name("typing.Literal['sum', 'prod', 'mean', 'min', 'max']");

GatherMode read(const Call& call, nb::handle object, As<GatherMode> /*tag*/) {
  return static_cast<GatherMode>(read_choice(call, object, "mode", {"raise", "fill"}));
}

ScatterMode read(const Call& call, nb::handle object, As<ScatterMode> /*tag*/) {
  return static_cast<ScatterMode>(read_choice(call, object, "mode", {"raise", "drop"}));
}

Reduce read(const Call& call, nb::handle object, As<Reduce> /*tag*/) {
  return static_cast<Reduce>(
      read_choice(call, object, "reduce", {"sum", "prod", "mean", "min", "max"}));
}

namespace {

TensorTuple nonzero_positions(Argument<Tensor> x) {
  const Call call("nonzero");
  return to_tuple(invoke<Gil::release>(call, nonzero, x.get(call)));
}

void bind_gathers(nb::module_& module) {
  define(
      module, "gather",
      +[](const Tensor& x, const Tensor& indices, int axis, GatherMode mode, Scalar fill_value) {
        return gather(x, indices, {axis, mode, fill_value});
      },
      "x"_a, "indices"_a, nb::kw_only(), "axis"_a = 0, "mode"_a = "raise", "fill_value"_a = 0,
      "Picks along an axis: `result[i][j] = x[i][indices[i][j]]` for axis 1.\n\n"
      "`indices` has the rank of `x`, and their other axes broadcast. An index that is out of\n"
      "range raises IndexError (on a GPU, when the result is read), or under `mode='fill'`\n"
      "gives `fill_value`.");
  define(
      module, "take_along_axis",
      +[](const Tensor& x, const Tensor& indices, int axis) {
        return take_along_axis(x, indices, {axis});
      },
      "x"_a, "indices"_a, nb::kw_only(), "axis"_a = -1, "The standard's name for `gather`.");
  define(
      module, "take",
      +[](const Tensor& x, const Tensor& indices, std::optional<int> axis) {
        return take(x, indices, {axis});
      },
      "x"_a, "indices"_a, nb::kw_only(), optional("axis"),
      "The slices of `x` at `indices` along an axis; of the flattened tensor for None.");
  module.def("nonzero", nonzero_positions, "x"_a,
             "The positions of the nonzero elements, one vector for each axis.");
}

void bind_scatters(nb::module_& module) {
  define(
      module, "scatter",
      +[](const Tensor& x, const Tensor& indices, const Operand& src, int axis, ScatterMode mode) {
        return scatter(x, indices, src, {axis, mode});
      },
      "x"_a, "indices"_a, "src"_a, nb::kw_only(), "axis"_a = 0, "mode"_a = "raise",
      "A copy of `x` with `result[i][indices[i][j]] = src[i][j]`, for axis 1.\n\n"
      "`indices` has the rank of `x` and broadcasts against `src`. Of several writes to one\n"
      "element, the last stays. `mode='drop'` skips an index that is out of range.");
  define(
      module, "scatter_reduce",
      +[](const Tensor& x, const Tensor& indices, const Operand& src, int axis, Reduce reduce,
          bool include_self, ScatterMode mode) {
        return scatter_reduce(x, indices, src, {axis, reduce, include_self, mode});
      },
      "x"_a, "indices"_a, "src"_a, nb::kw_only(), "axis"_a = 0, "reduce"_a = "sum",
      "include_self"_a = true, "mode"_a = "raise",
      "As `scatter`, but the values that land on one element are reduced, to the same bits run\n"
      "after run. `include_self` counts the element of `x` among them.");
}

template <Tensor (*order)(const Tensor&, const SortOptions&)>
Tensor ordered(const Tensor& x, int axis, bool descending, bool /*stable*/) {
  return order(x, {axis, descending});
}

void bind_sorting(nb::module_& module) {
  const auto add = [&](const char* name, auto function, const char* doc) {
    define(module, name, function, "x"_a, nb::kw_only(), "axis"_a = -1, "descending"_a = false,
           "stable"_a = true, doc);
  };
  add("sort", ordered<sort>, "`x` sorted along an axis, always stably. NaN is the greatest.");
  add("argsort", ordered<argsort>, "The positions from which `sort` takes its elements.");
  define(
      module, "top_k",
      +[](const Tensor& x, std::int64_t k, int axis, bool largest, bool sorted) {
        auto [values, indices] = top_k(x, k, {axis, largest, sorted});
        return std::pair(std::move(values), std::move(indices));
      },
      "x"_a, "k"_a, nb::kw_only(), "axis"_a = -1, "largest"_a = true, "sorted"_a = true,
      "The `k` largest or smallest elements along an axis, and their positions.\n\n"
      "The most extreme comes first, and among equal elements the earlier. With\n"
      "`sorted=False` the same elements may come in any order.");
}

}  // namespace

void bind_indexing(nb::module_& module) {
  module.def("where", nonzero_positions, "condition"_a, "With only a condition, `nonzero`.");
  bind_gathers(module);
  bind_scatters(module);
  bind_sorting(module);
  define(
      module, "matmul", matmul, "x1"_a, "x2"_a,
      "`x1 @ x2`: multiplies the matrices in the last two axes; the axes before them broadcast.");
}

}  // namespace tercet::python
