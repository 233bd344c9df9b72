// Powers, the cube root and the hypotenuse.
#include <array>
#include <cmath>

#include "kernel/math/real.hpp"

namespace tercet::ir {
namespace {

/// By squaring.
Value integer_power(Value base, Value exponent) {
  const Value is_negative = exponent < 0;
  // The negative powers of 1 and -1 depend only on the last bit, and all others are cut to 0.
  const Variable bits(unsigned_bits(select(is_negative, exponent & 1, exponent)));
  const Variable product(select(is_negative & (base != 1) & (base != -1), 0, base.constant(1)));
  const Variable square(base);
  base.builder().repeat(
      bit_width(base.type()), [&] { return bits.get() != 0; },
      [&] {
        const Value factor = square.get();
        product.set(product.get() * select((bits.get() & 1) != 0, factor, 1));
        square.set(factor * factor);
        bits.set(bits.get() >> 1);
      });
  return product.get();
}

/// For a positive, finite `base`. The product that goes into `exp` is as large as 745, so its
/// absolute error has to be far below its last bit.
Value positive_power(Value base, Value exponent) {
  // An exponent of this size takes every base but 1 out of range, and keeps the product finite.
  constexpr double huge = 0x1p64;
  return exp(Pair{clamp(exponent, -huge, huge), base.constant(0)} * precise_log(base));
}

/// Any power, given `positive_power` of the size of the base.
Value general_power(Value base, Value exponent, Value power_of_size) {
  const Value size = abs(base);
  const Value is_zero = magnitude_bits(base) == 0;
  const Value is_extreme = is_zero | (size == infinity);
  const Value limit = select(is_zero ^ (exponent < 0), 0, base.constant(infinity));
  const Value magnitude = select(is_extreme, limit, power_of_size);

  const Value is_whole = floor(exponent) == exponent;
  const Value is_odd = is_whole & (floor(0.5 * exponent) != 0.5 * exponent);
  const Value is_undefined =
      is_nan(base) | is_nan(exponent) | (signbit(base) & ~is_extreme & ~is_whole);
  const Value result =
      select(is_undefined, not_a_number, select(is_odd, flip_sign(magnitude, base), magnitude));
  return select((exponent == 0) | (base == 1), 1, result);
}

/// The cube root of a positive `x` that is far from the ends of the range, to about 15 bits.
Value rough_cube_root(Value x) {
  // The bits of a float are nearly its logarithm. The nudge centres the error of that, at 3%.
  constexpr double nudge = 0.0337;
  const Format format = format_of(x);
  const double offset = std::ldexp((2.0 * format.bias / 3) - nudge, format.fraction_bits);
  const Value bits = fma(convert(signed_bits(x), x.type()), 1.0 / 3, offset);
  const Value guess = from_bits(convert(bits, signed_type(x.type())));
  // One step of Halley's method.
  const Value cube = guess * guess * guess;
  return guess * (fma(x, 2, cube) / fma(cube, 2, x));
}

}  // namespace

Value pow(Value base, Value exponent) {
  if (!is_float(base.type())) return integer_power(base, exponent);
  const Value power = positive_power(abs(base), exponent);
  const Value is_usual = (base > 0) & (base < infinity) & ~is_nan(exponent);
  return amend(power, ~is_usual, [&] { return general_power(base, exponent, power); });
}

Value cbrt(Value x) {
  const Value is_small = abs(x) < 1;
  const Value size = abs(x) * select(is_small, 0x1p90, x.constant(0x1p-90));
  // With a third of the digits the cube is exact, and so is its distance from `size`. The binomial
  // series then adds a correction so small that only the last sum rounds by any amount that counts.
  const int dropped = format_of(x).precision() - (format_of(x).precision() / 3);
  const Value head = from_bits(unsigned_bits(rough_cube_root(size)) & (UINT64_MAX << dropped));
  const Value cube = head * head * head;
  const Value excess = (size - cube) / cube;
  constexpr std::array series = {1.0 / 3, -1.0 / 9, 5.0 / 81, -10.0 / 243};
  const Value root = fma(head * excess, polynomial(excess, series), head);
  const Value unscaled = root * select(is_small, 0x1p-30, x.constant(0x1p30));
  return select((size > 0) & is_finite(x), flip_sign(unscaled, x), x);
}

Value balancing_scale(Value a, Value b) {
  const int range = format_of(a).bias + 1;
  const double bound = std::ldexp(1.0, range * 3 / 8);
  const Value size = maximum(abs(a), abs(b));
  return select(size > bound, 1 / (bound * bound),
                select(size < 1 / bound, bound * bound, a.constant(1)));
}

Value hypot(Value a, Value b) {
  const Value scale = balancing_scale(a, b);
  const Value x = a * scale;
  const Value y = b * scale;
  const Value length = sqrt((x * x) + (y * y)) * inverse_of_power_of_two(scale);
  return select(is_infinite(a) | is_infinite(b), infinity, length);
}

}  // namespace tercet::ir
