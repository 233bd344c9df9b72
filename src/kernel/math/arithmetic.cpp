// Signs, and division that rounds down.
#include <cmath>

#include "kernel/math/real.hpp"

namespace tercet::ir {
namespace {

/// All ones where the signed `x` is negative.
Value sign_mask(Value x) { return x >> (bit_width(x.type()) - 1); }

/// For a `b` other than zero. A negative `n` over a positive `d`, rounded down, is `~(~n / d)`.
Value integer_quotient(Value a, Value b) {
  if (is_unsigned(a.type())) return a / b;
  const Value complemented = a ^ sign_mask(b);
  const Value dividend = complemented - sign_mask(b);
  // The least integer, negated, only looks negative; its complement does not.
  const Value is_negative = sign_mask(dividend & complemented);
  return signed_bits(unsigned_bits(dividend ^ is_negative) / unsigned_bits(abs(b))) ^ is_negative;
}

/// A positive float as `significand * 2^(field - bias - fraction_bits)`, in unsigned integers.
struct Digits {
  Value significand;
  Value field;
};

Digits digits_of(Value x) {
  const int fraction_bits = format_of(x).fraction_bits;
  const Value field = maximum(unsigned_bits(x) >> fraction_bits, 1);
  return {.significand = unsigned_bits(x) - ((field - 1) << fraction_bits), .field = field};
}

/// The exact remainder of any `a >= b >= 0`, by long division of their digits.
Value long_modulo(Value a, Value b) {
  const Format format = format_of(a);
  const int spare_bits = bit_width(a.type()) - format.precision();
  const Digits dividend = digits_of(a);
  const Digits divisor = digits_of(b);
  const Value is_defined = (a < infinity) & (b > 0);
  const Variable rest(dividend.significand % divisor.significand);
  const Variable places(select(is_defined, dividend.field - divisor.field, 0));
  a.builder().repeat((2 * format.bias / spare_bits) + 1, [&] { return places.get() != 0; },
                     [&] {
                       const Value step = minimum(places.get(), spare_bits);
                       rest.set((rest.get() << step) % divisor.significand);
                       places.set(places.get() - step);
                     });
  const Value fraction = convert(signed_bits(rest.get()), a.type()) * format.epsilon();
  return select(is_defined, fraction * power_of_two(divisor.field), not_a_number);
}

/// The exact remainder of two floats that are not negative.
Value modulo(Value a, Value b) {
  const Format format = format_of(a);
  // A quotient of half the digits has exact products with the halves of `b`, if none of them
  // overflows or underflows.
  const Value quotient = round(a / b);
  const Value b_high = high_half(b);
  const Value rest = (a - (quotient * b_high)) - (quotient * (b - b_high));
  const Value is_exact = (quotient < std::ldexp(1.0, (format.precision() / 2) - 1)) &
                         (a < std::ldexp(1.0, format.bias - 1)) &
                         (b > format.smallest_normal() / format.epsilon());
  return amend(select(a < b, a, select(rest < 0, rest + b, rest)), (a >= b) & ~is_exact,
               [&] { return long_modulo(a, b); });
}

/// C's `fmod`, and whether rounding the quotient down instead moves it by one more `b`.
struct Truncated {
  Value rest;
  Value overshoots;
};

Truncated truncated_division(Value a, Value b) {
  const Value size = modulo(abs(a), abs(b));
  return {.rest = flip_sign(size, a), .overshoots = (size > 0) & (signbit(a) ^ signbit(b))};
}

}  // namespace

Value sign(Value x) {
  if (is_unsigned(x.type())) return minimum(x, 1);
  if (is_signed(x.type())) return minimum(maximum(x, -1), 1);
  return select(x > 0, 1, select(x < 0, -1, abs(x)));
}

Value floor_divide(Value a, Value b) {
  if (!is_float(a.type())) return select(b == 0, 0, integer_quotient(a, b));
  const auto [rest, overshoots] = truncated_division(a, b);
  const Value truncated = (a - rest) / b;
  const Value quotient = select(overshoots, truncated - 1, truncated);
  // But for rounding that is a whole number. Ties go down, as in NumPy.
  const Value below = floor(quotient);
  const Value whole = select(quotient - below > 0.5, below + 1, below);
  return select(b == 0, a / b, copysign(whole, flip_sign(a, b)));
}

Value remainder(Value a, Value b) {
  if (!is_float(a.type())) return select(b == 0, 0, a - (integer_quotient(a, b) * b));
  const auto [rest, overshoots] = truncated_division(a, b);
  return copysign(select(overshoots, rest + b, rest), b);
}

}  // namespace tercet::ir
