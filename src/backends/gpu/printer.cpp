#include "backends/gpu/printer.hpp"

#include <bit>
#include <ranges>

#include "core/text.hpp"

namespace tercet::gpu {
namespace {

using ir::Op;
using ir::Type;

/// Empty if the instruction is no infix operator.
std::string_view infix(const ir::Instruction& instruction) {
  switch (instruction.op) {
    case Op::add: return "+";
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::divide: return "/";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return instruction.type == Type::boolean ? "!=" : "^";
    case Op::equal: return "==";
    case Op::not_equal: return "!=";
    case Op::less: return "<";
    case Op::less_equal: return "<=";
    default: return {};
  }
}

std::string value_name(int id) { return text("v{}", id); }

}  // namespace

const ir::Instruction& Printer::argument(const ir::Instruction& instruction, int index) const {
  return kernel_.code[instruction.arguments[index]];
}

std::set<int> Printer::lookup_tables() const {
  std::set<int> tables;
  for (const ir::Instruction& instruction : kernel_.code) {
    if (instruction.op == Op::lookup) tables.insert(static_cast<int>(instruction.immediate));
  }
  return tables;
}

std::string Printer::statements() const {
  std::string source;
  std::size_t depth = 1;
  for (int id = 0; id < std::ssize(kernel_.code); ++id) {
    const Op op = kernel_.code[id].op;
    if (op == Op::end) --depth;
    source.append(2 * depth, ' ').append(statement(id)).push_back('\n');
    if (op == Op::begin_if || op == Op::begin_loop) ++depth;
  }
  return source;
}

std::string Printer::statement(int id) const {
  const ir::Instruction& instruction = kernel_.code[id];
  Terms terms;
  for (const int used : arguments_of(instruction)) {
    terms.push_back(term(instruction, used));
  }
  switch (instruction.op) {
    case Op::assign: return text("{} = {};", terms[0], terms[1]);
    case Op::begin_if: return text("if ({}) {{", terms[0]);
    case Op::begin_loop: return "for (;;) {";
    case Op::exit_unless: return text("if (!{}) {{ break; }}", terms[0]);
    case Op::end: return "}";
    case Op::store:
    case Op::barrier: return expression(instruction, terms) + ";";
    default:
      return text("{} = {};", declaration(instruction, value_name(id)),
                  expression(instruction, terms));
  }
}

std::string Printer::term(const ir::Instruction& /*user*/, int id) const { return value_name(id); }

std::string Printer::expression(const ir::Instruction& instruction, const Terms& terms) const {
  if (const std::string_view symbol = infix(instruction); !symbol.empty()) {
    return text("{} {} {}", terms[0], symbol, terms[1]);
  }
  switch (instruction.op) {
    case Op::constant:
      if (instruction.type == Type::boolean) return instruction.immediate != 0 ? "true" : "false";
      return literal(instruction.type, instruction.immediate);
    case Op::variable:
    case Op::read: return terms[0];
    case Op::bit_not: return (instruction.type == Type::boolean ? "!" : "~") + terms[0];
    case Op::shift_left:
    case Op::shift_right:
      // Both compilers may assume that a count is within the width.
      return text("{} {} (u32({}) & {}u)", terms[0], instruction.op == Op::shift_left ? "<<" : ">>",
                  terms[1], bit_width(instruction.type) - 1);
    case Op::polynomial: return polynomial(kernel_.tables[instruction.immediate], terms[0]);
    case Op::lookup: return text("table{}({})", instruction.immediate, terms[0]);
    case Op::lane: return text("{}.{}", terms[0], "xyzw"[instruction.part]);
    default: return call(info(instruction.op).name, terms);
  }
}

std::string Printer::polynomial(const ir::Table& table, const std::string& x) const {
  std::string sum = literal(table.type, table.bits.back());
  for (const std::uint64_t bits : table.bits | std::views::reverse | std::views::drop(1)) {
    sum = text("fma({}, {}, {})", sum, x, literal(table.type, bits));
  }
  return sum;
}

std::string entry_point(std::string_view kernel_name) { return text("tercet_{}", kernel_name); }

std::string comma_separated(std::span<const std::string> terms) {
  std::string list;
  for (const std::string& term : terms) list.append(list.empty() ? "" : ", ").append(term);
  return list;
}

std::string call(std::string_view function, std::span<const std::string> terms) {
  return text("{}({})", function, comma_separated(terms));
}

double float_value(Type type, std::uint64_t bits) {
  if (type == Type::f64) return std::bit_cast<double>(bits);
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

std::string float_digits(Type type, std::uint64_t bits) {
  const double value = float_value(type, bits);
  const std::string digits =
      type == Type::f64 ? text("{}", value) : text("{}", static_cast<float>(value));
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace tercet::gpu
