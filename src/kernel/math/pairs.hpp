// Arithmetic with half as many digits again as a float has. None of it needs `fma` to be fused.
#pragma once

#include <cstdint>

#include "kernel/math/floats.hpp"

namespace tercet::ir {

/// The sum of a float and a much smaller one.
struct Pair {
  Value head;
  Value tail;
};

/// The constant whose two parts `parts` lists, in the type of `model`.
inline Pair pair_like(Value model, const Constants& parts) {
  return {model.constant(parts.like(model)[0]), model.constant(parts.like(model)[1])};
}

/// The leading half of the digits of `x`. The product of two such halves is exact.
inline Value high_half(Value x) {
  const int dropped = (format_of(x).precision() + 1) / 2;
  return from_bits(unsigned_bits(x) & (UINT64_MAX << dropped));
}

/// The exact sum, if `large` is zero or is no smaller in size than `small`.
inline Pair exact_sum(Value large, Value small) {
  const Value head = large + small;
  return {head, (large - head) + small};
}

/// The same for a `small` that is a pair, but for the rounding of its tail.
inline Pair operator+(Value large, const Pair& small) {
  const Pair sum = exact_sum(large, small.head);
  return {sum.head, sum.tail + small.tail};
}

inline Pair operator*(const Pair& a, const Pair& b) {
  const Value a_high = high_half(a.head);
  const Value b_high = high_half(b.head);
  const Value a_rest = (a.head - a_high) + a.tail;
  const Value b_rest = (b.head - b_high) + b.tail;
  return {a_high * b_high, fma(a_high, b_rest, a_rest * (b.head + b.tail))};
}

}  // namespace tercet::ir
