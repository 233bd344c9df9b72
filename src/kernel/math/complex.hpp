// The complex functions, written in the real ones. Their errors are small beside the size of the
// result, and their special cases and branch cuts are those of the Array API standard.
#pragma once

#include "kernel/math/floats.hpp"

namespace tercet::ir {

/// Two floats of one type.
struct Complex {
  Value real;
  Value imag;
};

inline Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imag + b.imag}; }
inline Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imag - b.imag}; }
inline Complex operator-(Complex z) { return {-z.real, -z.imag}; }
inline Complex operator*(Complex z, Value factor) { return {z.real * factor, z.imag * factor}; }
inline Complex operator*(Complex a, Complex b) {
  return {(a.real * b.real) - (a.imag * b.imag), (a.real * b.imag) + (a.imag * b.real)};
}
inline Value operator==(Complex a, Complex b) { return (a.real == b.real) & (a.imag == b.imag); }

inline Complex select(Value condition, Complex a, Complex b) {
  return {select(condition, a.real, b.real), select(condition, a.imag, b.imag)};
}
inline Complex round(Complex z) { return {round(z.real), round(z.imag)}; }

inline Value is_nan(Complex z) { return is_nan(z.real) | is_nan(z.imag); }
inline Value is_infinite(Complex z) { return is_infinite(z.real) | is_infinite(z.imag); }
inline Value is_finite(Complex z) { return is_finite(z.real) & is_finite(z.imag); }
inline Value is_zero(Complex z) { return (z.real == 0) & (z.imag == 0); }

// So that one formula serves real and complex numbers.
inline Value real_part(Complex z) { return z.real; }
inline Value real_part(Value x) { return x; }
inline Value imag_part(Complex z) { return z.imag; }
inline Value imag_part(Value x) { return x.constant(0); }
inline Complex conj(Complex z) { return {z.real, -z.imag}; }
inline Value conj(Value x) { return x; }
inline Complex one_like(Complex z) { return {z.real.constant(1), z.real.constant(0)}; }
inline Value one_like(Value x) { return x.constant(1); }

// complex_algebra.cpp
[[nodiscard]] Complex operator/(Complex a, Complex b);
[[nodiscard]] Value abs(Complex z);
[[nodiscard]] Complex sign(Complex z);
[[nodiscard]] Complex sqrt(Complex z);

// complex_elementary.cpp
[[nodiscard]] Complex exp(Complex z);
[[nodiscard]] Complex exp2(Complex z);
[[nodiscard]] Complex expm1(Complex z);
[[nodiscard]] Complex log(Complex z);
[[nodiscard]] Complex log2(Complex z);
[[nodiscard]] Complex log10(Complex z);
[[nodiscard]] Complex log1p(Complex z);
[[nodiscard]] Complex pow(Complex base, Complex exponent);
[[nodiscard]] Complex sinh(Complex z);
[[nodiscard]] Complex cosh(Complex z);
[[nodiscard]] Complex tanh(Complex z);
[[nodiscard]] Complex asinh(Complex z);
[[nodiscard]] Complex acosh(Complex z);
[[nodiscard]] Complex atanh(Complex z);
[[nodiscard]] Complex sin(Complex z);
[[nodiscard]] Complex cos(Complex z);
[[nodiscard]] Complex tan(Complex z);
[[nodiscard]] Complex asin(Complex z);
[[nodiscard]] Complex acos(Complex z);
[[nodiscard]] Complex atan(Complex z);

}  // namespace tercet::ir
