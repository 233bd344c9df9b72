// The anatomy of a float: its format, its bits and its classes.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>

#include "kernel/expressions.hpp"

namespace tercet::ir {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// How f32 or f64 divides its bits.
struct Format {
  int fraction_bits;
  int bias;

  [[nodiscard]] constexpr int precision() const { return fraction_bits + 1; }
  [[nodiscard]] constexpr std::uint64_t fraction_mask() const {
    return (std::uint64_t{1} << fraction_bits) - 1;
  }
  [[nodiscard]] double epsilon() const { return std::ldexp(1.0, -fraction_bits); }
  [[nodiscard]] double smallest_normal() const { return std::ldexp(1.0, 1 - bias); }
};

inline bool is_single(Value x) { return bit_width(x.type()) == 32; }

/// The format of the floats that are as wide as `x`, and their type.
inline Format format_of(Value x) {
  return is_single(x) ? Format{.fraction_bits = 23, .bias = 127}
                      : Format{.fraction_bits = 52, .bias = 1023};
}
inline Type float_type(Value x) { return is_single(x) ? Type::f32 : Type::f64; }

/// `single` if `x` has 32 bits, else `wide`.
template <class T>
T by_width(Value x, T single, T wide) {
  return is_single(x) ? single : wide;
}

/// Numbers that were chosen for each of the two formats.
struct Constants {
  std::initializer_list<double> single;
  std::initializer_list<double> wide;

  [[nodiscard]] std::span<const double> like(Value x) const { return by_width(x, single, wide); }
};

inline Value polynomial(Value x, const Constants& coefficients) {
  return polynomial(x, coefficients.like(x));
}

inline Value unsigned_bits(Value x) { return bitcast(x, unsigned_type(x.type())); }
inline Value signed_bits(Value x) { return bitcast(x, signed_type(x.type())); }
inline Value from_bits(Value bits) { return bitcast(bits, float_type(bits)); }

/// The bits of `number` as a float that is as wide as `x`.
inline std::uint64_t bits_like(Value x, double number) {
  return literal_bits(float_type(x), number);
}

/// The bits of `x`, with all but the sign cleared, and with only the sign cleared.
inline Value sign_bits(Value x) { return unsigned_bits(x) & bits_like(x, -0.0); }
inline Value magnitude_bits(Value x) { return unsigned_bits(x) & ~bits_like(x, -0.0); }

inline Value is_nan(Value x) { return binary(Op::not_equal, x, x); }
inline Value is_infinite(Value x) { return abs(x) == infinity; }
inline Value is_finite(Value x) { return abs(x) < infinity; }
inline Value signbit(Value x) { return signed_bits(x) < 0; }

inline Value copysign(Value x, Value sign) {
  return from_bits(magnitude_bits(x) | sign_bits(sign));
}

/// `x`, negated where `sign` has its sign bit set. Cheaper than `copysign`.
inline Value flip_sign(Value x, Value sign) {
  return from_bits(unsigned_bits(x) ^ sign_bits(sign));
}

/// A whole number as a float, and as the low bits of an unsigned integer.
struct Whole {
  Value value;
  Value bits;
};

/// The whole number nearest to `x * factor`, which is far below `2^fraction_bits` in size. Its
/// `bits` have `offset` added.
inline Whole nearest_whole(Value x, double factor, int offset = 0) {
  // A sum of this size has no bits left for a fraction.
  const double shift = std::ldexp(1.5, format_of(x).fraction_bits) + offset;
  const Value shifted = fma(x, factor, shift);
  return {.value = shifted - shift, .bits = unsigned_bits(shifted)};
}

/// The power of two whose exponent field is the low bits of `field`.
inline Value power_of_two(Value field) {
  return from_bits(field << format_of(field).fraction_bits);
}

/// Exact, even on a device whose division is not.
inline Value inverse_of_power_of_two(Value x) {
  return from_bits((2 * bits_like(x, 1.0)) - unsigned_bits(x));
}

inline Value clamp(Value x, double low, double high) { return minimum(maximum(x, low), high); }

/// `select(is_rare, rare(), usual)`, but `rare` costs nothing while no lane needs it.
template <class Rare>
Value amend(Value usual, Value is_rare, const Rare& rare) {
  const Variable result(usual);
  usual.builder().when(is_rare, [&] { result.set(rare()); });
  return result.get();
}

}  // namespace tercet::ir
