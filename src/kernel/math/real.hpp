// The real functions, written in the scalar IR. `tercet/elementwise.hpp` says what each gives.
//
// Those on floats take f32 and f64, and use no register wider than their arguments. They stay
// within 4 ULP whether or not `fma` is fused, and with a division or a root that is an ULP off.
#pragma once

#include "kernel/math/floats.hpp"
#include "kernel/math/pairs.hpp"

namespace tercet::ir {

// arithmetic.cpp: also for integers.
[[nodiscard]] Value sign(Value x);
[[nodiscard]] Value floor_divide(Value a, Value b);
[[nodiscard]] Value remainder(Value a, Value b);

// exponential.cpp
[[nodiscard]] Value exp(Value x);
[[nodiscard]] Value exp(const Pair& x);
[[nodiscard]] Value exp2(Value x);
[[nodiscard]] Value expm1(Value x);
[[nodiscard]] Value sinh(Value x);
[[nodiscard]] Value cosh(Value x);
[[nodiscard]] Value tanh(Value x);

// logarithm.cpp
[[nodiscard]] Value log(Value x);
[[nodiscard]] Value log2(Value x);
[[nodiscard]] Value log10(Value x);
[[nodiscard]] Value log1p(Value x);
[[nodiscard]] Value logaddexp(Value a, Value b);
[[nodiscard]] Value asinh(Value x);
[[nodiscard]] Value acosh(Value x);
[[nodiscard]] Value atanh(Value x);
/// Of a positive, finite `x`.
[[nodiscard]] Pair precise_log(Value x);

// power.cpp
/// Also for integers.
[[nodiscard]] Value pow(Value base, Value exponent);
[[nodiscard]] Value cbrt(Value x);
[[nodiscard]] Value hypot(Value a, Value b);
/// An even power of two that brings the larger of `a` and `b` to where its square is a normal
/// float.
[[nodiscard]] Value balancing_scale(Value a, Value b);

// trigonometry.cpp
[[nodiscard]] Value sin(Value x);
[[nodiscard]] Value cos(Value x);
[[nodiscard]] Value tan(Value x);
[[nodiscard]] Value asin(Value x);
[[nodiscard]] Value acos(Value x);
[[nodiscard]] Value atan(Value x);
[[nodiscard]] Value atan2(Value y, Value x);

// error_function.cpp
[[nodiscard]] Value erf(Value x);

}  // namespace tercet::ir
