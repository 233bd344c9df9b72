#include "tercet/reductions.hpp"

#include "define.hpp"

namespace tercet::python {
namespace {

using MaybeDType = std::optional<DType>;

Tensor every(const Tensor& x, const ReduceOptions& options) { return all(x, options); }

template <Tensor (*reduce)(const Tensor&, const ReduceOptions&)>
Tensor plain(const Tensor& x, const Axes& axis, bool keepdims) {
  return reduce(x, {axis, keepdims});
}

template <Tensor (*reduce)(const Tensor&, const SumOptions&)>
Tensor accumulated(const Tensor& x, const Axes& axis, MaybeDType dtype, bool keepdims) {
  return reduce(x, {axis, dtype, keepdims});
}

template <Tensor (*reduce)(const Tensor&, const VarianceOptions&)>
Tensor spread(const Tensor& x, const Axes& axis, double correction, bool keepdims) {
  return reduce(x, {axis, correction, keepdims});
}

template <Tensor (*reduce)(const Tensor&, const ArgOptions&)>
Tensor position(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return reduce(x, {axis, keepdims});
}

template <Tensor (*scan)(const Tensor&, const CumulativeOptions&)>
Tensor running(const Tensor& x, std::optional<int> axis, MaybeDType dtype, bool include_initial) {
  return scan(x, {axis, dtype, include_initial});
}

/// Defines a reduction as the standard's function and as NumPy's method, which also takes its axis
/// by position.
struct Reductions {
  nb::handle module;
  nb::handle tensor;

  template <class Function, class... Keywords>
  void add_function(const char* name, Function function, const char* doc,
                    const Keywords&... keywords) const {
    define(module, name, function, "x"_a, nb::kw_only(), optional("axis"), keywords...,
           "keepdims"_a = false, doc);
  }

  template <class Function, class... Keywords>
  void add_method(const char* name, Function function, const char* doc,
                  const Keywords&... keywords) const {
    define(tensor, name, function, nb::is_method(), optional("axis"), nb::kw_only(), keywords...,
           "keepdims"_a = false, doc);
  }

  template <class... Arguments>
  void add(const Arguments&... arguments) const {
    add_function(arguments...);
    add_method(arguments...);
  }
};

}  // namespace

void bind_reductions(nb::module_& module, TensorClass& tensor) {
  const Reductions both = {module, tensor};
  both.add("sum", accumulated<sum>,
           "The sum along the chosen axes, added in blocks and at least 32 bits wide.\n\n"
           "Integers widen unless `dtype` is given.",
           optional("dtype"));
  both.add("prod", accumulated<prod>, "The product along the chosen axes.", optional("dtype"));
  both.add("min", plain<min>, "The least element along the chosen axes; NaN if there is one.");
  both.add("max", plain<max>, "The greatest element along the chosen axes; NaN if there is one.");
  both.add("mean", plain<mean>, "The average along the chosen axes; NaN of no elements.");
  both.add_function("var", spread<var>,
                    "The variance along the chosen axes. `correction` is taken from the count.",
                    "correction"_a = 0.0);
  both.add_function("std", spread<stddev>, "The square root of `var`.", "correction"_a = 0.0);
  both.add_method("var", spread<var>, "`tercet.var`, with `ddof` as its correction.",
                  "ddof"_a = 0.0);
  both.add_method("std", spread<stddev>, "The square root of `var`.", "ddof"_a = 0.0);
  both.add("any", plain<any>, "Whether any element along the chosen axes is nonzero.");
  both.add("all", plain<every>, "Whether every element along the chosen axes is nonzero.");
  both.add_function("count_nonzero", plain<count_nonzero>,
                    "How many elements along the axes are nonzero.");
  both.add("argmin", position<argmin>, "The position of the first least element, or first NaN.");
  both.add("argmax", position<argmax>, "The position of the first greatest element, or first NaN.");

  const auto add_scan = [&](const char* name, auto function, const char* doc) {
    define(module, name, function, "x"_a, nb::kw_only(), optional("axis"), optional("dtype"),
           "include_initial"_a = false, doc);
  };
  add_scan("cumulative_sum", running<cumulative_sum>,
           "The running sums along an axis, which may be None for a vector.");
  add_scan("cumulative_prod", running<cumulative_prod>,
           "The running products along an axis, which may be None for a vector.");
}

}  // namespace tercet::python
