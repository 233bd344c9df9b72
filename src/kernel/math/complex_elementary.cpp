// The elementary functions of complex numbers. The hyperbolic tangent and the inverse functions use
// the formulas of Kahan's "Branch Cuts for Complex Elementary Functions".
#include <cmath>
#include <numbers>

#include "kernel/math/complex.hpp"
#include "kernel/math/real.hpp"

namespace tercet::ir {
namespace {

using std::numbers::ln2;

/// `i * conj(z)`. This mirror turns each odd hyperbolic function into its circular kin, and back.
Complex mirrored(Complex z) { return {z.imag, z.real}; }

/// Whether 1 is nothing beside `z`.
Value is_huge(Complex z) {
  const double bound = 1 / format_of(z.real).epsilon();
  return (abs(z.real) > bound) | (abs(z.imag) > bound);
}

/// The largest whole number whose exponential is finite.
double growth_limit(Value x) { return std::floor(format_of(x).bias * ln2); }

/// The parts of `amplitudes` times the cosine and the sine of `angle`, and times the exponential
/// of what `growth` has beyond the limit. That comes last, since a small sine may undo an overflow.
Complex oscillate(Complex amplitudes, Value growth, Value angle) {
  const Value excess = exp(maximum(growth - growth_limit(growth), 0));
  const Complex wave = Complex{amplitudes.real * cos(angle), amplitudes.imag * sin(angle)} * excess;
  return {select((growth == infinity) & ~is_finite(angle), infinity, wave.real),
          select(angle == 0, select(amplitudes.imag < 0, -angle, angle), wave.imag)};
}

Value bounded_growth(Value x) { return clamp(x, -growth_limit(x), growth_limit(x)); }

/// `log(abs(z))`.
Value log_of_size(Complex z) {
  const Value scale = balancing_scale(z.real, z.imag);
  return log(abs(z * scale)) - log(scale);
}

/// The real parts of the arcsine and of the arccosine, and the size of their imaginary parts.
struct Arcs {
  Value sine;
  Value cosine;
  Value depth;
};

Arcs arcs(Complex z) {
  const Complex below = sqrt(Complex{1 - z.real, -z.imag});
  const Complex above = sqrt(Complex{1 + z.real, z.imag});
  const Value huge = is_huge(z);
  const Value adjacent = select(huge, abs(z.imag), (below * above).real);
  const Value cosine =
      atan2(select(huge, abs(z.imag), below.real), select(huge, z.real, above.real));
  const Value is_imaginary = z.real == 0;
  return {
      .sine = select(is_imaginary, z.real, atan2(z.real, adjacent)),
      .cosine = select(is_imaginary, std::numbers::pi / 2, select(huge, cosine, 2 * cosine)),
      .depth = select(huge, log_of_size(z) + ln2, asinh(abs((conj(below) * above).imag))),
  };
}

}  // namespace

Complex exp(Complex z) {
  const Value size = exp(minimum(z.real, growth_limit(z.real)));
  const Value angle = select((z.real == -infinity) & ~is_finite(z.imag), 0, z.imag);
  return oscillate({size, size}, z.real, angle);
}

Complex exp2(Complex z) { return exp(z * z.real.constant(std::numbers::ln2)); }

Complex expm1(Complex z) {
  const Complex power = exp(z);
  const Value half_sine = sin(0.5 * z.imag);
  const Value near = (expm1(z.real) * cos(z.imag)) - (2 * half_sine * half_sine);
  return {select(abs(z.real) < 1, near, power.real - 1), power.imag};
}

Complex log(Complex z) {
  const Value larger = maximum(abs(z.real), abs(z.imag));
  const Value smaller = minimum(abs(z.real), abs(z.imag));
  const Value near = 0.5 * log1p(((larger - 1) * (larger + 1)) + (smaller * smaller));
  return {select((larger > 0.7) & (larger < 2), near, log_of_size(z)), atan2(z.imag, z.real)};
}

Complex log2(Complex z) { return log(z) * z.real.constant(std::numbers::log2e); }

Complex log10(Complex z) { return log(z) * z.real.constant(std::numbers::log10e); }

Complex log1p(Complex z) {
  const Complex far = log(Complex{1 + z.real, z.imag});
  const Value near = 0.5 * log1p((z.real * (2 + z.real)) + (z.imag * z.imag));
  return {select((abs(z.real) < 0.5) & (abs(z.imag) < 0.5), near, far.real), far.imag};
}

Complex pow(Complex base, Complex exponent) {
  const Value power_of_zero = select(exponent.real > 0, 0, base.real.constant(not_a_number));
  return select(is_zero(exponent), one_like(base),
                select(is_zero(base), {power_of_zero, power_of_zero}, exp(exponent * log(base))));
}

Complex sinh(Complex z) {
  const Value x = bounded_growth(z.real);
  const Complex result = oscillate({sinh(x), cosh(x)}, abs(z.real), z.imag);
  return {select((x == 0) & ~is_finite(z.imag), x, result.real), result.imag};
}

Complex cosh(Complex z) {
  const Value x = bounded_growth(z.real);
  const Complex result = oscillate({cosh(x), sinh(x)}, abs(z.real), z.imag);
  const Value on_axis = flip_sign(select(is_finite(z.imag), sin(z.imag), 0) * 0, x);
  return {result.real, select(x == 0, on_axis, result.imag)};
}

Complex tanh(Complex z) {
  const Value tangent = tan(z.imag);
  const Value secant_squared = fma(tangent, tangent, 1);
  const Value sine = sinh(z.real);
  const Value divisor = fma(secant_squared, sine * sine, 1);
  const Complex near = {secant_squared * sqrt(fma(sine, sine, 1)) * sine / divisor,
                        tangent / divisor};
  const Value is_limit = is_infinite(z.real) & ~is_finite(z.imag);
  const Complex far = {sign(z.real),
                       select(is_limit, 0, 4 * tangent / secant_squared * exp(-2 * abs(z.real)))};
  const Value is_saturated = abs(z.real) > (format_of(z.real).precision() + 2) * ln2 / 2;
  const Complex result = select(is_limit | (is_saturated & is_finite(z.imag)), far, near);
  return {select(z.real == 0, z.real, result.real), select(z.imag == 0, z.imag, result.imag)};
}

Complex asinh(Complex z) { return mirrored(asin(mirrored(z))); }

Complex acosh(Complex z) {
  const Arcs parts = arcs(z);
  return {parts.depth, copysign(parts.cosine, z.imag)};
}

Complex atanh(Complex z) {
  const Value x = abs(z.real);
  const Value y = abs(z.imag);
  const Value gap = 1 - x;
  // Beside the pole, the square of `y` may underflow.
  const Value is_polar = (gap == 0) & (y < format_of(y).epsilon());
  const Complex near = {
      select(is_polar, 0.5 * (ln2 - log(y)), 0.25 * log1p(4 * x / fma(gap, gap, y * y))),
      0.5 * atan2(2 * y, (gap * (1 + x)) - (y * y))};
  const Value is_undefined = is_nan(y) | (is_nan(x) & is_finite(y));
  const Complex far = {select(is_infinite(z), 0, (one_like(z) / Complex{x, y}).real),
                       select(is_undefined, not_a_number, y.constant(std::numbers::pi / 2))};
  const Complex result = select(is_huge(z), far, near);
  return {copysign(select(x == 0, x, result.real), z.real), copysign(result.imag, z.imag)};
}

Complex sin(Complex z) { return mirrored(sinh(mirrored(z))); }

Complex cos(Complex z) { return cosh(Complex{-z.imag, z.real}); }

Complex tan(Complex z) { return mirrored(tanh(mirrored(z))); }

Complex asin(Complex z) {
  const Arcs parts = arcs(z);
  return {parts.sine, copysign(parts.depth, z.imag)};
}

Complex acos(Complex z) {
  const Arcs parts = arcs(z);
  return {parts.cosine, copysign(parts.depth, -z.imag)};
}

Complex atan(Complex z) { return mirrored(atanh(mirrored(z))); }

}  // namespace tercet::ir
