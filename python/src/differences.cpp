#include "tercet/differences.hpp"

#include "define.hpp"

namespace tercet::python {
namespace {

template <auto compare>
auto within_tolerance(const Operand& a, const Operand& b, double rtol, double atol,
                      bool equal_nan) {
  return compare(a, b, {.rtol = rtol, .atol = atol, .equal_nan = equal_nan});
}

Tensor differences(const Tensor& x, std::int64_t n, int axis, const std::optional<Operand>& prepend,
                   const std::optional<Operand>& append) {
  return diff(x, {.axis = axis, .n = n, .prepend = prepend, .append = append});
}

}  // namespace

void bind_differences(nb::module_& module) {
  define(module, "diff", differences, "x"_a, "n"_a = 1, "axis"_a = -1, optional("prepend"),
         optional("append"),
         "Each element minus the one before it along an axis, `n` times over.\n\n"
         "`prepend` and `append` are joined to `x` first. Of booleans, whether they differ.");
  const auto define_comparison = [&](const char* name, auto function, const char* doc) {
    const CloseOptions defaults;
    define(module, name, function, "a"_a, "b"_a, "rtol"_a = defaults.rtol, "atol"_a = defaults.atol,
           "equal_nan"_a = defaults.equal_nan, doc);
  };
  define_comparison(
      "isclose", within_tolerance<isclose>,
      "Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.");
  define_comparison("allclose", within_tolerance<allclose>, "Whether `isclose` holds everywhere.");
  define(
      module, "array_equal",
      +[](const Tensor& a1, const Tensor& a2, bool equal_nan) {
        return array_equal(a1, a2, {.equal_nan = equal_nan});
      },
      "a1"_a, "a2"_a, "equal_nan"_a = false, "Whether the shapes and all the elements are equal.");
}

}  // namespace tercet::python
