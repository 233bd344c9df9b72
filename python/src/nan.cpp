#include "tercet/nan.hpp"

#include "define.hpp"

namespace tercet::python {
namespace {

Tensor without_nan(const Tensor& x, bool copy, double nan, std::optional<double> posinf,
                   std::optional<double> neginf) {
  Tensor result = nan_to_num(x, {.nan = nan, .posinf = posinf, .neginf = neginf});
  if (copy) return result;
  Tensor target = x.alias();
  target.assign(result);
  return target;
}

Tensor sum_of_present(const Tensor& a, const Axes& axis, std::optional<DType> dtype,
                      bool keepdims) {
  return nansum(a, {.axis = axis, .dtype = dtype, .keepdims = keepdims});
}

template <auto reduce>
Tensor of_present(const Tensor& a, const Axes& axis, bool keepdims) {
  return reduce(a, {.axis = axis, .keepdims = keepdims});
}

Tensor spread_of_present(const Tensor& a, const Axes& axis, double ddof, bool keepdims,
                         std::optional<double> correction) {
  if (correction && ddof != 0) throw ValueError("nanstd: give ddof or correction, not both");
  return nanstd(a, {.axis = axis, .correction = correction.value_or(ddof), .keepdims = keepdims});
}

}  // namespace

void bind_nan(nb::module_& module) {
  define(module, "nan_to_num", without_nan, "x"_a, "copy"_a = true, "nan"_a = 0.0,
         optional("posinf"), optional("neginf"),
         "`x` with NaN and the infinities replaced; in place, unless `copy`.\n\n"
         "An infinity becomes the nearest finite value unless told.");
  define(module, "nansum", sum_of_present, "a"_a, optional("axis"), optional("dtype"),
         nb::kw_only(), "keepdims"_a = false, "`sum` of the elements that are not NaN.");
  const auto define_reduction = [&](const char* name, auto function, const char* doc) {
    define(module, name, function, "a"_a, optional("axis"), nb::kw_only(), "keepdims"_a = false,
           doc);
  };
  define_reduction("nanmean", of_present<nanmean>,
                   "`mean` of the elements that are not NaN; NaN if there are none.");
  define_reduction("nanmin", of_present<nanmin>,
                   "`min` of the elements that are not NaN; NaN if all are.");
  define_reduction("nanmax", of_present<nanmax>,
                   "`max` of the elements that are not NaN; NaN if all are.");
  define(module, "nanstd", spread_of_present, "a"_a, optional("axis"), nb::kw_only(),
         "ddof"_a = 0.0, "keepdims"_a = false, optional("correction"),
         "`std` of the elements that are not NaN; NaN unless there are more than `ddof`.\n\n"
         "`correction` is another name for `ddof`.");
}

}  // namespace tercet::python
