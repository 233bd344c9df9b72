// Binding a C++ function: its arguments are read, then it runs without the global lock.
#pragma once

#include <type_traits>

#include "arguments.hpp"
#include "gil.hpp"

namespace tercet::python {

using nb::literals::operator""_a;

enum class Gil : std::uint8_t {
  release,
  /// For a function that only records work, which on small operands is quicker than a handover.
  keep_if_small,
};

template <Gil gil, class Function, class... Values>
auto invoke(const Call& call, Function function, const Values&... values) {
  const ReleasedGil released(gil == Gil::release || !call.small);
  return function(values...);
}

/// Adds `function` to a module or, given `nb::is_method()`, to a class. `extras` are nanobind's:
/// the parameters' names and the docstring. Turn a lambda into a function with `+`.
template <Gil gil = Gil::release, class Result, class... Parameters, class... Extras>
void define(nb::handle scope, const char* name, Result (*function)(Parameters...),
            const Extras&... extras) {
  nb::cpp_function_def(
      [name, function](Argument<std::remove_cvref_t<Parameters>>... arguments) {
        const Call call(name, {arguments.object...});
        return invoke<gil>(call, function, arguments.get(call)...);
      },
      nb::scope(scope), nb::name(name), extras...);
}

/// A parameter that is `None` unless given.
inline nb::arg_v optional(const char* name) { return nb::arg(name) = nb::none(); }

/// How signatures spell a tuple of any number of tensors.
using TensorTuple = nb::typed<nb::tuple, Tensor, nb::ellipsis>;

}  // namespace tercet::python
