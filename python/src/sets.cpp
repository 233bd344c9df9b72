// Distinct values, membership and searching.
#include "tercet/sets.hpp"

#include <string>

#include "define.hpp"

namespace tercet::python {

template <>
inline constexpr auto annotation<Side> = const_name("typing.Literal['left', 'right']");

Side read(const Call& call, nb::handle object, As<Side> /*tag*/) {
  return static_cast<Side>(read_choice(call, object, "side", {"left", "right"}));
}

namespace {

/// Adds `function`, and the named tuple `type_name` that holds the `members` of its result.
template <class Result, class... Members>
void define_unique(nb::module_& module, const char* name, Result (*function)(const Tensor&),
                   const char* doc, const char* type_name, const char* fields, Members... members) {
  const nb::object type =
      nb::module_::import_("collections")
          .attr("namedtuple")(type_name, fields, "module"_a = module.attr("__name__"));
  module.attr(type_name) = type;
  const std::string signature =
      std::string("def ") + name + "(x: tercet.Tensor) -> tercet." + type_name;
  module.def(
      name,
      [=](Argument<Tensor> x) {
        const Call call(name);
        Result result = invoke<Gil::release>(call, function, x.get(call));
        return type(to_python(std::move(result.*members))...);
      },
      "x"_a, nb::sig(signature.c_str()), doc);
}

}  // namespace

void bind_sets(nb::module_& module) {
  define(module, "unique_values", unique_values, "x"_a,
         "The distinct elements as a rising vector. Each NaN is distinct, and -0 equals 0.");
  define_unique(module, "unique_counts", unique_counts,
                "`unique_values`, and how often each occurs.", "UniqueCountsResult",
                "values counts", &UniqueCounts::values, &UniqueCounts::counts);
  define_unique(module, "unique_inverse", unique_inverse,
                "`unique_values`, and the place among them of each element of `x`.",
                "UniqueInverseResult", "values inverse_indices", &UniqueInverse::values,
                &UniqueInverse::inverse_indices);
  define_unique(module, "unique_all", unique_all,
                "`unique_values`, where each first occurs in the flattened `x`, the place among\n"
                "them of each element of `x`, and how often each occurs.",
                "UniqueAllResult", "values indices inverse_indices counts", &UniqueAll::values,
                &UniqueAll::indices, &UniqueAll::inverse_indices, &UniqueAll::counts);
  define(
      module, "isin",
      +[](const Operand& x1, const Operand& x2, bool invert) { return isin(x1, x2, {invert}); },
      "x1"_a, "x2"_a, nb::kw_only(), "invert"_a = false,
      "Whether each element of `x1` equals some element of `x2`. NaN equals nothing.");
  define(
      module, "searchsorted",
      +[](const Tensor& x1, const Operand& x2, Side side, const std::optional<Tensor>& sorter) {
        return searchsorted(x1, x2, {side, sorter});
      },
      "x1"_a, "x2"_a, nb::kw_only(), "side"_a = "left", optional("sorter"),
      "The places at which the elements of `x2` would go into the rising vector `x1`.\n\n"
      "NaN is the greatest. `sorter` holds the positions that sort `x1`, if it is not sorted.");
}

}  // namespace tercet::python
