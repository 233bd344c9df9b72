// Quotients, sizes and roots of complex numbers, with no overflow or underflow on the way.
#include <cmath>

#include "kernel/math/complex.hpp"
#include "kernel/math/real.hpp"

namespace tercet::ir {
namespace {

/// A power of two that moves `z` away from the ends of the range, so that its parts can be added
/// without overflow, and multiplied by a ratio without the loss of digits that count.
Value headroom_scale(Complex z) {
  const Format format = format_of(z.real);
  const Value size = maximum(abs(z.real), abs(z.imag));
  const Value is_tiny = size < format.smallest_normal() / format.epsilon();
  return select(size > std::ldexp(1.0, format.bias - 2), 0.125,
                select(is_tiny, 1 / format.epsilon(), size.constant(1)));
}

/// Smith's method: dividing through by the larger part of `b` leaves nothing to square.
Complex smith_quotient(Complex a, Complex b) {
  const Value is_steep = abs(b.real) < abs(b.imag);
  const Complex top = select(is_steep, {a.imag, -a.real}, a);
  const Complex bottom = select(is_steep, {b.imag, -b.real}, b);
  const Value ratio = bottom.imag / bottom.real;
  const Value divisor = bottom.real + (bottom.imag * ratio);
  return {(top.real + (top.imag * ratio)) / divisor, (top.imag - (top.real * ratio)) / divisor};
}

}  // namespace

Complex operator/(Complex a, Complex b) {
  const Value a_scale = headroom_scale(a);
  const Value b_scale = headroom_scale(b);
  const Complex quotient =
      smith_quotient(a * a_scale, b * b_scale) * (b_scale * inverse_of_power_of_two(a_scale));
  return select(is_zero(b), a * a.real.constant(infinity), quotient);
}

Value abs(Complex z) { return hypot(z.real, z.imag); }

Complex sign(Complex z) {
  const Complex scaled = z * balancing_scale(z.real, z.imag);
  const Value size = abs(scaled);
  const auto cosine = [&](Value part, Value other) {
    const Value is_dominant = is_infinite(part) & is_finite(other);
    return select(is_dominant, sign(part), select(size == 0, 0, part / size));
  };
  return {cosine(scaled.real, scaled.imag), cosine(scaled.imag, scaled.real)};
}

Complex sqrt(Complex z) {
  const Value scale = balancing_scale(z.real, z.imag);
  const Value root_of_scale = from_bits((unsigned_bits(scale) + bits_like(scale, 1.0)) >> 1);
  const Complex scaled = z * scale;
  const Value larger =
      sqrt(0.5 * (abs(scaled.real) + abs(scaled))) * inverse_of_power_of_two(root_of_scale);
  const Value smaller = select(larger == 0, 0, abs(z.imag) / (2 * larger));
  const Complex root = select(z.real < 0, {smaller, larger}, Complex{larger, smaller});
  return select(is_infinite(z.imag), {abs(z.imag), z.imag},
                Complex{root.real, copysign(root.imag, z.imag)});
}

}  // namespace tercet::ir
