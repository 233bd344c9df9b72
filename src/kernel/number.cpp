#include "kernel/number.hpp"

#include <cmath>
#include <cstdint>

#include "core/elements.hpp"
#include "kernel/math/complex.hpp"
#include "kernel/math/floats.hpp"

namespace tercet::ir {
namespace {

/// How a narrow float lies within the f32 or f64 that holds its value.
///
/// Its subnormals are counted in integers, since a device may flush those of the register.
class Embedding {
 public:
  Embedding(DType dtype, Format wide)
      : narrow_(narrow_float(dtype)),
        wide_(wide),
        largest_(std::ldexp(2 - std::ldexp(narrow_.has_infinity ? 1 : 2, -narrow_.fraction_bits),
                            narrow_.bias() + (narrow_.has_infinity ? 0 : 1))) {}

  /// The f32 that the narrow `bits` stand for.
  [[nodiscard]] Value decode(Value bits) const {
    if (is_prefix()) return from_bits(bits << dropped_bits());
    const Value magnitude = bits & (sign_bit() - 1);
    const Value shifted = magnitude << dropped_bits();
    const Value subnormal = convert(signed_bits(magnitude), Type::f32) * spacing();
    const Value finite = select(magnitude < (1U << narrow_.fraction_bits), unsigned_bits(subnormal),
                                shifted + bias_difference());
    const Value special = narrow_.has_infinity ? shifted | bits_like(bits, infinity)
                                               : bits.constant(bits_like(bits, not_a_number));
    const Value sign = (bits ^ magnitude) << (31 - magnitude_width());
    return from_bits(select(magnitude < first_special(), finite, special) | sign);
  }

  /// The narrow bits, in a u32, of an `x` that `nearest` leaves as it is.
  [[nodiscard]] Value encode(Value x) const {
    if (is_prefix()) return unsigned_bits(x) >> dropped_bits();
    const Value size = abs(x);
    const Value normal = (unsigned_bits(size) - bias_difference()) >> dropped_bits();
    const Value subnormal = unsigned_bits(convert(size * (1 / spacing()), Type::i32));
    const Value finite = select(size < smallest_normal(), subnormal,
                                minimum(convert(normal, Type::u32), first_special()));
    const Value sign = sign_bits(x) >> (bit_width(x.type()) - 1 - magnitude_width());
    const std::uint32_t quiet_nan = first_special() | (1U << (narrow_.fraction_bits - 1));
    return select(is_nan(x), quiet_nan, finite) | convert(sign, Type::u32);
  }

  /// The narrow value nearest to `x`, in the type of `x`. Ties go to even.
  [[nodiscard]] Value nearest(Value x) const {
    if (is_prefix())
      return select(is_nan(x), copysign(x.constant(not_a_number), x), round_fraction(x));
    const Value size = abs(x);
    const Value subnormal = round(size * (1 / spacing())) * spacing();
    // A NaN takes the arithmetic path, where no carry can turn it into a number.
    const Value result = select(size >= smallest_normal(), round_fraction(size), subnormal);
    const double overflow = narrow_.has_infinity ? infinity : not_a_number;
    return copysign(select(result > largest_, overflow, result), x);
  }

 private:
  /// Whether the narrow bits are just the leading bits of the wide ones.
  [[nodiscard]] bool is_prefix() const { return narrow_.bias() == wide_.bias; }
  [[nodiscard]] int dropped_bits() const { return wide_.fraction_bits - narrow_.fraction_bits; }
  [[nodiscard]] int magnitude_width() const {
    return narrow_.exponent_bits + narrow_.fraction_bits;
  }
  [[nodiscard]] std::uint32_t sign_bit() const { return 1U << magnitude_width(); }
  /// The first narrow magnitude that is not finite.
  [[nodiscard]] std::uint32_t first_special() const {
    return sign_bit() - (narrow_.has_infinity ? 1U << narrow_.fraction_bits : 1U);
  }
  [[nodiscard]] std::uint64_t bias_difference() const {
    return static_cast<std::uint64_t>(wide_.bias - narrow_.bias()) << wide_.fraction_bits;
  }
  [[nodiscard]] double smallest_normal() const { return std::ldexp(1.0, 1 - narrow_.bias()); }
  /// Of the subnormals.
  [[nodiscard]] double spacing() const {
    return std::ldexp(smallest_normal(), -narrow_.fraction_bits);
  }

  [[nodiscard]] Value round_fraction(Value x) const {
    const std::uint64_t dropped = (std::uint64_t{1} << dropped_bits()) - 1;
    const Value bits = unsigned_bits(x);
    const Value is_odd = (bits >> dropped_bits()) & 1;
    return from_bits((bits + (dropped / 2) + is_odd) & ~dropped);
  }

  NarrowFloat narrow_;
  Format wide_;
  double largest_;
};

Value from_half(Value bits) { return bits.builder().emit(Op::from_half, Type::f32, {bits}); }

Value to_half(Value x) {
  // Most values that are stored have just been rounded, or loaded, and so have their bits at hand.
  const Instruction& source = x.builder().program().code[x.id()];
  if (source.op == Op::from_half) return {x.builder(), source.arguments[0], Type::u32};
  return x.builder().emit(Op::to_half, Type::u32, {x});
}

/// An integer as a float of its width. Where bits are lost, the last one kept records it, so that
/// rounding the result to a narrow float is as good as rounding the integer.
Value to_sticky_float(Value integer) {
  const int precision = format_of(integer).precision();
  const std::uint64_t lost = (std::uint64_t{1} << (bit_width(integer.type()) - precision)) - 1;
  const Value size = unsigned_bits(is_signed(integer.type()) ? abs(integer) : integer);
  const Value sticky = (integer | ((integer & lost) + lost)) & ~lost;
  return convert(select(size < (std::uint64_t{1} << precision), integer, sticky),
                 float_type(integer));
}

Value to_narrow_float(const Number& number, DType dtype) {
  Value x = number.real;
  if (!is_float(x.type())) {
    x = itemsize(number.dtype) < 4 ? convert(x, Type::f32) : to_sticky_float(x);
  }
  if (is_single(x)) return rounded(dtype, x).real;
  const Embedding embedding(dtype, format_of(x));
  return decode(dtype, {embedding.encode(embedding.nearest(x))}).real;
}

/// Toward zero, saturating; NaN gives 0.
Value float_to_integer(Value x, Type type) {
  const DType dtype = storing_dtype(type);
  const double end = std::ldexp(1.0, bit_width(type) - (is_signed(type) ? 1 : 0));
  const Value bounded = convert(maximum(x, lowest_value(dtype).as<double>()), type);
  return select(is_nan(x), 0, select(x >= end, highest_value(dtype).as<std::uint64_t>(), bounded));
}

Value is_nonzero(Value x) {
  return is_float(x.type()) ? magnitude_bits(x) != 0 : convert(x, Type::boolean);
}

/// NumPy's order: by the real parts, then by the imaginary ones.
Value precedes(Complex a, Complex b) {
  return (a.real < b.real) | ((a.real == b.real) & (a.imag < b.imag));
}

Complex combine_complex(Combine how, Complex a, Complex b) {
  switch (how) {
    case Combine::sum: return a + b;
    case Combine::prod: return a * b;
    case Combine::min: return select(~is_nan(a) & (is_nan(b) | precedes(b, a)), b, a);
    case Combine::max: return select(~is_nan(a) & (is_nan(b) | precedes(a, b)), b, a);
    default: return b;
  }
}

std::uint64_t bits_of(Type type, const Scalar& value) {
  return is_float(type) ? literal_bits(type, value.as<double>())
                        : literal_bits(type, value.as<std::int64_t>());
}

}  // namespace

Number decode(DType dtype, const Parts& stored) {
  if (dtype == bool_) return {dtype, stored[0] != 0};
  if (dtype == float16) return {dtype, from_half(stored[0])};
  if (is_narrow_float(dtype)) {
    return {dtype, Embedding(dtype, format_of(stored[0])).decode(stored[0])};
  }
  return {dtype, stored[0], is_complex(dtype) ? stored[1] : Value()};
}

Parts encode(const Number& number) {
  if (number.dtype == bool_) return {convert(number.real, Type::u32)};
  if (number.dtype == float16) return {to_half(number.real)};
  if (is_narrow_float(number.dtype)) {
    return {Embedding(number.dtype, format_of(number.real)).encode(number.real)};
  }
  return {number.real, number.imag};
}

Number rounded(DType dtype, Value value) {
  if (dtype == float16) return {dtype, from_half(to_half(value))};
  if (is_narrow_float(dtype)) return {dtype, Embedding(dtype, format_of(value)).nearest(value)};
  if (!is_integer(dtype) || itemsize(dtype) >= 4) return {dtype, value};
  const int unused = 32 - (8 * itemsize(dtype));
  if (is_signed_integer(dtype)) return {dtype, (value << unused) >> unused};
  return {dtype, value & (UINT32_MAX >> unused)};
}

Number cast(const Number& number, DType dtype) {
  if (number.dtype == dtype) return number;
  const Type type = computed_type(dtype);
  if (dtype == bool_) {
    const Value real = is_nonzero(number.real);
    return {dtype, is_complex(number.dtype) ? real | is_nonzero(number.imag) : real};
  }
  if (is_complex(dtype)) {
    const Value real = convert(number.real, type);
    return {dtype, real, is_complex(number.dtype) ? convert(number.imag, type) : real.constant(0)};
  }
  const bool is_exact = is_integer(dtype) && promote_types(number.dtype, dtype) == dtype;
  if (number.dtype == bool_ || is_exact) return {dtype, convert(number.real, type)};
  if (is_narrow_float(dtype)) return {dtype, to_narrow_float(number, dtype)};
  if (is_integer(dtype) && is_inexact(number.dtype)) {
    const Value whole = float_to_integer(number.real, itemsize(dtype) < 4 ? Type::i32 : type);
    return rounded(dtype, bitcast(whole, type));
  }
  return rounded(dtype, convert(number.real, type));
}

Number select(Value condition, const Number& a, const Number& b) {
  return {a.dtype, select(condition, a.real, b.real),
          is_complex(a.dtype) ? select(condition, a.imag, b.imag) : Value()};
}

Value combine(Combine how, Value a, Value b) {
  switch (how) {
    case Combine::sum: return a + b;
    case Combine::prod: return a * b;
    case Combine::min: return minimum(a, b);
    case Combine::max: return maximum(a, b);
    default: return b;
  }
}

Number combine(Combine how, const Number& a, const Number& b) {
  if (!is_complex(a.dtype)) return {a.dtype, combine(how, a.real, b.real)};
  const auto [real, imag] = combine_complex(how, {a.real, a.imag}, {b.real, b.imag});
  return {a.dtype, real, imag};
}

std::uint64_t identity_bits(Combine how, Type type) {
  switch (how) {
    case Combine::prod: return bits_of(type, 1);
    case Combine::min: return bits_of(type, highest_value(storing_dtype(type)));
    case Combine::max: return bits_of(type, lowest_value(storing_dtype(type)));
    // For a sum this is +0, as in NumPy, so that the sum of nothing has no sign.
    default: return 0;
  }
}

Value identity(Builder& builder, Combine how, Type type) {
  return builder.emit(Op::constant, type, {}, identity_bits(how, type));
}

Number identity(Builder& builder, Combine how, DType dtype) {
  const Value real = identity(builder, how, computed_type(dtype));
  if (!is_complex(dtype)) return {dtype, real};
  return {dtype, real, how == Combine::prod ? real.constant(0) : real};
}

}  // namespace tercet::ir
