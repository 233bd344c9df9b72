#include "kernel/program.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "core/integers.hpp"
#include "core/text.hpp"

namespace tercet::ir {
namespace {

int depth_change(Op op) {
  if (op == Op::begin_if || op == Op::begin_loop) return 1;
  return op == Op::end ? -1 : 0;
}

/// Moves `instruction` to no earlier than `level` and `stage`, and tells whether it moved.
bool raise(Instruction& instruction, Level level, int stage) {
  const bool moved = level > instruction.level || stage > instruction.stage;
  instruction.level = std::max(instruction.level, level);
  instruction.stage = std::max(instruction.stage, stage);
  return moved;
}

bool follow_arguments(Program& program, Instruction& instruction) {
  bool moved = false;
  for (const int id : arguments_of(instruction)) {
    const Instruction& argument = program.code[id];
    moved |= instruction.op == Op::reduce ? raise(instruction, Level::outer, argument.stage + 1)
                                          : raise(instruction, argument.level, argument.stage);
  }
  if (instruction.op == Op::assign || instruction.op == Op::read) {
    moved |= raise(program.code[instruction.arguments[0]], instruction.level, instruction.stage);
  }
  return moved;
}

bool unify(std::span<Instruction> region) {
  Instruction latest;
  for (const Instruction& instruction : region) raise(latest, instruction.level, instruction.stage);
  bool moved = false;
  for (Instruction& instruction : region) moved |= raise(instruction, latest.level, latest.stage);
  return moved;
}

std::string constant_text(const Instruction& constant) {
  const std::uint64_t bits = constant.immediate;
  switch (constant.type) {
    case Type::f32: return text("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    case Type::f64: return text("{}", std::bit_cast<double>(bits));
    case Type::i32: return text("{}", static_cast<std::int32_t>(bits));
    case Type::i64: return text("{}", static_cast<std::int64_t>(bits));
    default: return text("{}", bits);
  }
}

std::string immediate_text(const Instruction& instruction) {
  constexpr std::array<std::string_view, 4> combines = {"sum", "prod", "min", "max"};
  switch (instruction.op) {
    case Op::constant: return " " + constant_text(instruction);
    case Op::reduce: return text(" {}", combines[instruction.immediate]);
    case Op::argument:
    case Op::polynomial:
    case Op::lookup:
    case Op::check: return text(" #{}", instruction.immediate);
    default:
      if (!has_operand(instruction.op)) return {};
      return text(" #{}{}", instruction.immediate, instruction.part == 0 ? "" : ".imag");
  }
}

}  // namespace

bool Program::uses(Op op) const {
  return std::ranges::find(code, op, &Instruction::op) != code.end();
}

bool Program::is_staged() const {
  return std::ranges::any_of(code, [](const Instruction& instruction) {
    return instruction.stage > (instruction.op == Op::reduce ? 1 : 0) &&
           (instruction.op == Op::reduce || instruction.level == Level::inner);
  });
}

std::uint64_t hash(const Program& program) {
  std::uint64_t result = 0;
  for (const Instruction& instruction : program.code) result = mix_hash(result, hash(instruction));
  for (const Operand& operand : program.operands) {
    result = mix_hash(result, static_cast<std::uint64_t>(operand.dtype));
  }
  return result;
}

void schedule(Program& program) {
  for (Instruction& instruction : program.code) {
    if (has_operand(instruction.op))
      instruction.level = program.operands[instruction.immediate].level;
    const bool per_lane =
        instruction.op == Op::variable || info(instruction.op).effect == Effect::acts;
    if (per_lane) raise(instruction, Level::outer, 0);
  }
  for (bool moved = true; moved;) {
    moved = false;
    int depth = 0;
    Instruction* region = nullptr;
    for (Instruction& instruction : program.code) {
      moved |= follow_arguments(program, instruction);
      if (depth == 0) region = &instruction;
      depth += depth_change(instruction.op);
      if (depth == 0 && instruction.op == Op::end) moved |= unify({region, &instruction + 1});
    }
  }
}

std::string to_string(const Program& program) {
  std::string listing;
  int depth = 0;
  for (std::size_t id = 0; id < program.code.size(); ++id) {
    const Instruction& instruction = program.code[id];
    const OpInfo& op = info(instruction.op);
    depth += std::min(depth_change(instruction.op), 0);
    listing.append(2 * static_cast<std::size_t>(depth), ' ');
    if (op.effect != Effect::acts) listing += text("v{}: {} = ", id, name(instruction.type));
    listing += std::string(op.name) + immediate_text(instruction);
    for (int i = 0; i < op.arity; ++i) listing += text(" v{}", instruction.arguments[i]);
    listing += '\n';
    depth += std::max(depth_change(instruction.op), 0);
  }
  return listing;
}

}  // namespace tercet::ir
