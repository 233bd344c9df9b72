#include "kernel/expressions.hpp"

#include <stdexcept>
#include <string>

namespace tercet::ir {
namespace {

void require(bool holds, Op op, Type type) {
  if (!holds) {
    throw std::logic_error("the instruction " + std::string(info(op).name) + " cannot take " +
                           std::string(name(type)) + " here");
  }
}

bool takes(Op op, Type type) {
  switch (op) {
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::bit_not: return !is_float(type);
    case Op::shift_left:
    case Op::shift_right: return is_signed(type) || is_unsigned(type);
    case Op::multiply_high:
    case Op::leading_zeros:
    case Op::count_ones: return type == Type::u32;
    case Op::divide: return is_float(type) || is_unsigned(type);
    default: return op >= Op::fma && op <= Op::polynomial ? is_float(type) : type != Type::boolean;
  }
}

Table real_table(Type type, std::span<const double> values) {
  Table table{.type = type};
  for (const double value : values) table.bits.push_back(literal_bits(type, value));
  return table;
}

Value look_up(const Table& table, Value index) {
  require(index.type() == Type::u32, Op::lookup, index.type());
  return index.builder().emit(Op::lookup, table.type, {index}, index.builder().declare(table));
}

}  // namespace

Type common_type(Op op, Value a, Value b) {
  require(a.type() == b.type(), op, b.type());
  return a.type();
}

Value unary(Op op, Value a) {
  require(takes(op, a.type()), op, a.type());
  return a.builder().emit(op, a.type(), {a});
}

Value binary(Op op, Value a, Value b) {
  const Type type = common_type(op, a, b);
  require(takes(op, type), op, type);
  const bool compares = op >= Op::equal && op <= Op::less_equal;
  return a.builder().emit(op, compares ? Type::boolean : type, {a, b});
}

Value fma(Value a, Value b, Value c) {
  require(is_float(common_type(Op::fma, a, b)), Op::fma, a.type());
  return a.builder().emit(Op::fma, common_type(Op::fma, a, c), {a, b, c});
}

Value select(Value condition, Value a, Value b) {
  require(condition.type() == Type::boolean, Op::select, condition.type());
  return a.builder().emit(Op::select, common_type(Op::select, a, b), {condition, a, b});
}

Value convert(Value a, Type type) {
  if (a.type() == type) return a;
  if (type == Type::boolean) return a != 0;
  if (a.type() == Type::boolean) return select(a, a.builder().constant(type, 1), 0);
  return a.builder().emit(Op::convert, type, {a});
}

Value bitcast(Value a, Type type) {
  if (a.type() == type) return a;
  const bool numbers = a.type() != Type::boolean && type != Type::boolean;
  require(numbers && bit_width(a.type()) == bit_width(type), Op::bitcast, a.type());
  return a.builder().emit(Op::bitcast, type, {a});
}

Value polynomial(Value x, std::span<const double> coefficients) {
  require(is_float(x.type()) && coefficients.size() >= 2, Op::polynomial, x.type());
  const int table = x.builder().declare(real_table(x.type(), coefficients));
  return x.builder().emit(Op::polynomial, x.type(), {x}, table);
}

Value lookup(std::span<const std::uint32_t> table, Value index) {
  return look_up({.type = Type::u32, .bits = {table.begin(), table.end()}}, index);
}

Value lookup(Type type, std::span<const double> table, Value index) {
  return look_up(real_table(type, table), index);
}

}  // namespace tercet::ir
