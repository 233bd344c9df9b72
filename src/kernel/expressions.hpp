// Operators and functions that write single instructions; `instructions.hpp` says what each means.
// A C++ literal beside a value takes the value's type.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>

#include "kernel/builder.hpp"

namespace tercet::ir {

/// The one type of `a` and `b`.
Type common_type(Op op, Value a, Value b);

/// A value or a literal.
template <class T>
concept Term = std::same_as<T, Value> || Literal<T>;

/// Two terms of which at least one is a value.
template <class A, class B>
concept Terms = Term<A> && Term<B> && !(Literal<A> && Literal<B>);

inline Value like(Value /*model*/, Value value) { return value; }
template <Literal T>
Value like(Value model, T number) {
  return model.constant(number);
}

Value unary(Op op, Value a);
Value binary(Op op, Value a, Value b);
template <Literal T>
Value binary(Op op, Value a, T b) {
  return binary(op, a, a.constant(b));
}
template <Literal T>
Value binary(Op op, T a, Value b) {
  return binary(op, b.constant(a), b);
}

// clang-format off
template <class A, class B> requires Terms<A, B> Value operator+(A a, B b) { return binary(Op::add, a, b); }
template <class A, class B> requires Terms<A, B> Value operator-(A a, B b) { return binary(Op::subtract, a, b); }
template <class A, class B> requires Terms<A, B> Value operator*(A a, B b) { return binary(Op::multiply, a, b); }
template <class A, class B> requires Terms<A, B> Value operator/(A a, B b) { return binary(Op::divide, a, b); }
template <class A, class B> requires Terms<A, B> Value operator&(A a, B b) { return binary(Op::bit_and, a, b); }
template <class A, class B> requires Terms<A, B> Value operator|(A a, B b) { return binary(Op::bit_or, a, b); }
template <class A, class B> requires Terms<A, B> Value operator^(A a, B b) { return binary(Op::bit_xor, a, b); }
template <class A, class B> requires Terms<A, B> Value operator<<(A a, B b) { return binary(Op::shift_left, a, b); }
template <class A, class B> requires Terms<A, B> Value operator>>(A a, B b) { return binary(Op::shift_right, a, b); }
template <class A, class B> requires Terms<A, B> Value operator==(A a, B b) { return binary(Op::equal, a, b); }
template <class A, class B> requires Terms<A, B> Value operator!=(A a, B b) { return binary(Op::not_equal, a, b); }
template <class A, class B> requires Terms<A, B> Value operator<(A a, B b) { return binary(Op::less, a, b); }
template <class A, class B> requires Terms<A, B> Value operator<=(A a, B b) { return binary(Op::less_equal, a, b); }
template <class A, class B> requires Terms<A, B> Value operator>(A a, B b) { return binary(Op::less, b, a); }
template <class A, class B> requires Terms<A, B> Value operator>=(A a, B b) { return binary(Op::less_equal, b, a); }
template <class A, class B> requires Terms<A, B> Value minimum(A a, B b) { return binary(Op::minimum, a, b); }
template <class A, class B> requires Terms<A, B> Value maximum(A a, B b) { return binary(Op::maximum, a, b); }
template <class A, class B> requires Terms<A, B> Value multiply_high(A a, B b) { return binary(Op::multiply_high, a, b); }
/// Of unsigned integers.
template <class A, class B> requires Terms<A, B> Value operator%(A a, B b) { return a - (a / b * b); }
// clang-format on

inline Value operator-(Value a) { return unary(Op::negate, a); }
inline Value operator~(Value a) { return unary(Op::bit_not, a); }
inline Value abs(Value a) { return unary(Op::abs, a); }
inline Value sqrt(Value a) { return unary(Op::sqrt, a); }
inline Value floor(Value a) { return unary(Op::floor, a); }
inline Value ceil(Value a) { return unary(Op::ceil, a); }
inline Value trunc(Value a) { return unary(Op::trunc, a); }
inline Value round(Value a) { return unary(Op::round, a); }
inline Value leading_zeros(Value a) { return unary(Op::leading_zeros, a); }
inline Value count_ones(Value a) { return unary(Op::count_ones, a); }

Value fma(Value a, Value b, Value c);
template <Term B, Term C>
Value fma(Value a, B b, C c) {
  return fma(a, like(a, b), like(a, c));
}

Value select(Value condition, Value a, Value b);
template <Literal T>
Value select(Value condition, Value a, T b) {
  return select(condition, a, a.constant(b));
}
template <Literal T>
Value select(Value condition, T a, Value b) {
  return select(condition, b.constant(a), b);
}

/// Also to and from boolean, by way of `!= 0` and of 0 and 1.
Value convert(Value a, Type type);
Value bitcast(Value a, Type type);

/// `coefficients[0] + coefficients[1] * x + ...`, for at least two coefficients.
Value polynomial(Value x, std::span<const double> coefficients);

Value lookup(std::span<const std::uint32_t> table, Value index);
Value lookup(Type type, std::span<const double> table, Value index);

}  // namespace tercet::ir
