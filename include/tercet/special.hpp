// Special functions, under SciPy's names. The rules of `elementwise.hpp` hold for them.
#pragma once

#include "tercet/tensor.hpp"

namespace tercet::special {

/// The error function: the integral of `2 / sqrt(pi) * exp(-t * t)` from 0 to `x`.
///
///     0.5 + 0.5 * special::erf(x / std::sqrt(2.0));  // The normal distribution's function.
[[nodiscard]] Tensor erf(const Tensor& x);

}  // namespace tercet::special
