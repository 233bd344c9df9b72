#include "kernel/math/angles.hpp"

#include <cmath>
#include <numbers>
#include <vector>

#include "kernel/math/coefficients.hpp"
#include "kernel/math/pairs.hpp"

namespace tercet::ir {
namespace {

/// A long integer in u32 registers, the least significant first.
using Words = std::vector<Value>;

/// Cody and Waite's method: pi / 2 is taken off in parts so short that their multiples are exact.
ReducedAngle reduce_moderate(Value angle, AngleError error) {
  const auto parts = coefficients::quarter_turn.like(angle);
  const Whole turns = nearest_whole(angle, 2 / std::numbers::pi);
  Value rest = fma(turns.value, -parts[0], angle);
  if (error == AngleError::one_ulp) {
    for (const double part : parts.subspan(1)) rest = fma(turns.value, -part, rest);
    return {.quadrant = turns.bits, .rest = rest};
  }
  const Pair second = exact_sum(rest, turns.value * -parts[1]);
  const Pair third = exact_sum(second.head, turns.value * -parts[2]);
  return {.quadrant = turns.bits,
          .rest = third.head + fma(turns.value, -parts[3], second.tail + third.tail)};
}

Words significand_words(Value x) {
  const std::uint64_t mask = format_of(x).fraction_mask();
  const Value significand = (unsigned_bits(x) & mask) | (mask + 1);
  if (is_single(x)) return {significand};
  return {convert(significand, Type::u32), convert(significand >> 32, Type::u32)};
}

/// The bits of 2 / pi from the one that, times the last bit of `angle`, is worth 2. Earlier ones
/// only add whole turns. There are enough for the float that is nearest to a multiple of pi / 2.
Words two_over_pi_window(Value angle) {
  const Format format = format_of(angle);
  constexpr int bits_before_point = 64;
  const Value field = convert(unsigned_bits(angle) >> format.fraction_bits, Type::u32);
  const Value start = field - (format.bias + format.fraction_bits + 2 - bits_before_point);
  const Value shift = start & 31;
  const auto word = [&](int i) { return lookup(coefficients::two_over_pi, (start >> 5) + i); };
  Words window;
  for (int i = by_width(angle, 3, 6); i-- > 0;) {
    window.push_back((word(i) << shift) | ((word(i + 1) >> 1) >> (31 - shift)));
  }
  return window;
}

/// The lowest words of the product: as many as `b` has.
Words wrapping_product(const Words& a, const Words& b) {
  const Value zero = b[0].constant(0);
  Words product(b.size(), zero);
  for (std::size_t i = 0; i < a.size(); ++i) {
    Value carry = zero;
    for (std::size_t j = 0; i + j < b.size(); ++j) {
      const Value partial = (a[i] * b[j]) + carry;
      product[i + j] = product[i + j] + partial;
      carry = multiply_high(a[i], b[j]) + convert(partial < carry, Type::u32) +
              convert(product[i + j] < partial, Type::u32);
    }
  }
  return product;
}

/// `words` as a fraction of 1. Half a word at a time converts exactly.
Pair to_fraction(const Words& words, Type type) {
  const Value zero = words[0].builder().constant(type, 0);
  Pair sum = {zero, zero};
  double unit = 1;
  for (std::size_t i = words.size(); i-- > 0;) {
    for (const Value digits : {words[i] >> 16, words[i] & 0xffff}) {
      unit *= 0x1p-16;
      sum = sum.head + Pair{convert(signed_bits(digits), type) * unit, sum.tail};
    }
  }
  return sum;
}

/// Payne and Hanek's method: the angle is multiplied by 2 / pi in fixed point, modulo 4.
ReducedAngle reduce_huge(Value angle) {
  Words turns = wrapping_product(significand_words(angle), two_over_pi_window(angle));
  const Value quadrant = (turns.back() + (1U << 29)) >> 30;

  // What is left is a signed fraction, which is converted by its size so that nothing cancels.
  const Value sign_mask = unsigned_bits(signed_bits(turns.back() << 2) >> 31);
  for (Value& word : turns) word = word ^ sign_mask;
  turns.back() = turns.back() & (UINT32_MAX >> 2);
  const Pair quarter = to_fraction(turns, angle.type()) * pair_like(angle, coefficients::half_pi);
  const Value size = 4 * (quarter.head + quarter.tail);
  return {.quadrant = convert(quadrant, unsigned_type(angle.type())),
          .rest = select(angle == infinity, not_a_number, select(sign_mask != 0, -size, size))};
}

}  // namespace

ReducedAngle reduce_angle(Value angle, AngleError error) {
  const ReducedAngle moderate = reduce_moderate(angle, error);
  const Variable quadrant(moderate.quadrant);
  const Variable rest(moderate.rest);
  angle.builder().when(angle > 1.5 * by_width(angle, 0x1p12, 0x1p22), [&] {
    const ReducedAngle huge = reduce_huge(angle);
    quadrant.set(huge.quadrant);
    rest.set(huge.rest);
  });
  return {.quadrant = quadrant.get(), .rest = rest.get()};
}

}  // namespace tercet::ir
