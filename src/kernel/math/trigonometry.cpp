// The circular functions and their inverses.
#include "kernel/math/angles.hpp"
#include "kernel/math/coefficients.hpp"
#include "kernel/math/real.hpp"

namespace tercet::ir {
namespace {

/// The sine of `quadrant * pi / 2 + rest`.
Value sine(Value quadrant, Value rest) {
  const Value square = rest * rest;
  const Value result = select((quadrant & 1) == 0, rest * polynomial(square, coefficients::sin),
                              polynomial(square, coefficients::cos));
  return flip_sign(result, quadrant << (bit_width(rest.type()) - 2));
}

/// `x + x^3 * p(x^2)`, given the square of `x`.
Pair odd_series(Value x, Value square, const Constants& tail) {
  return {x, x * square * polynomial(square, tail)};
}

Value total(const Pair& x) { return x.head + x.tail; }

/// `quarter_turns * pi / 2 - angle`, for 1 or 2 quarter turns.
Pair subtract_from(int quarter_turns, const Pair& angle) {
  const auto half_pi = coefficients::half_pi.like(angle.head);
  return {(quarter_turns * half_pi[0]) - angle.head, (quarter_turns * half_pi[1]) - angle.tail};
}

Pair select(Value condition, const Pair& a, const Pair& b) {
  return {select(condition, a.head, b.head), select(condition, a.tail, b.tail)};
}

/// The arcsine of `x` where that is central, which is within 1/2 of zero. Further out, where the
/// arcsine is too steep for a series, the arccosine of the size of `x`.
struct Arc {
  Value is_central;
  Pair angle;
};

Arc central_or_outer_arc(Value x) {
  const Value is_central = abs(x) <= 0.5;
  // The sine of half of the arccosine.
  const Value square = select(is_central, x * x, fma(abs(x), -0.5, 0.5));
  const Value head = select(is_central, x, 2 * sqrt(square));
  return {.is_central = is_central, .angle = odd_series(head, square, coefficients::asin_tail)};
}

/// The arctangent of a `slope` from 0 to 1, or where `is_steep`, of its inverse.
Pair arctangent(Value slope, Value is_steep) {
  const Pair angle = odd_series(slope, slope * slope, coefficients::atan_tail);
  return select(is_steep, subtract_from(1, angle), angle);
}

}  // namespace

Value sin(Value x) {
  const auto [quadrant, rest] = reduce_angle(abs(x), AngleError::one_ulp);
  return flip_sign(sine(quadrant, rest), x);
}

Value cos(Value x) {
  const auto [quadrant, rest] = reduce_angle(abs(x), AngleError::one_ulp);
  return sine(quadrant + 1, rest);
}

Value tan(Value x) {
  const auto [quadrant, rest] = reduce_angle(abs(x), AngleError::half_ulp);
  const Value tangent = total(odd_series(rest, rest * rest, coefficients::tan_tail));
  return flip_sign(select((quadrant & 1) == 0, tangent, -1 / tangent), x);
}

Value asin(Value x) {
  const auto [is_central, angle] = central_or_outer_arc(x);
  return copysign(total(select(is_central, angle, subtract_from(1, angle))), x);
}

Value acos(Value x) {
  const auto [is_central, angle] = central_or_outer_arc(x);
  const Value outer = select(x < 0, total(subtract_from(2, angle)), total(angle));
  return select(is_central, total(subtract_from(1, angle)), outer);
}

Value atan(Value x) {
  const Value size = abs(x);
  const Value is_steep = size > 1;
  return flip_sign(total(arctangent(select(is_steep, 1 / size, size), is_steep)), x);
}

Value atan2(Value y, Value x) {
  const Value shorter = minimum(abs(x), abs(y));
  const Value longer = maximum(abs(x), abs(y));
  // Two zeros and two infinities have a direction, though they have no quotient.
  const Value slope = select(shorter == 0, 0, select(shorter == longer, 1, shorter / longer));
  const Pair angle = arctangent(slope, abs(y) > abs(x));
  return flip_sign(total(select(signbit(x), subtract_from(2, angle), angle)), y);
}

}  // namespace tercet::ir
