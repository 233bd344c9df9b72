#include "backends/gpu/fused/split.hpp"

#include <algorithm>

#include "core/memo.hpp"
#include "kernel/builder.hpp"

namespace tercet::gpu {
namespace {

using ir::Instruction;
using ir::Level;
using ir::Op;

constexpr std::size_t remembered_splits = 1024;

/// Drops the original's operands that `half` has no use for.
void prune_operands(Half& half, std::size_t original_count) {
  ir::Program& program = half.program;
  std::vector<ir::Operand> kept;
  for (std::size_t id = 0; id < program.operands.size(); ++id) {
    bool used = false;
    for (Instruction& instruction : program.code) {
      if (!has_operand(instruction.op) || instruction.immediate != id) continue;
      instruction.immediate = kept.size();
      used = true;
    }
    if (used) kept.push_back(program.operands[id]);
    if (used && id < original_count) half.origins.push_back(static_cast<int>(id));
  }
  program.operands = std::move(kept);
}

bool belongs(const Instruction& instruction, bool merges) {
  if (merges) return instruction.level != Level::inner;
  const bool acts_for_row = instruction.level != Level::inner &&
                            (instruction.op == Op::output || instruction.op == Op::check);
  return instruction.op == Op::reduce || (instruction.stage == 0 && !acts_for_row);
}

Half make_half(const Launch& launch, bool merges) {
  const ir::Program& original = *launch.program;
  ir::Builder builder;
  for (const ir::Type type : original.arguments) static_cast<void>(builder.argument(type));
  for (const ir::Operand& operand : original.operands) builder.declare(operand);

  std::vector<ir::Value> values(original.code.size());
  for (std::size_t id = 0; id < values.size(); ++id) {
    const Instruction& instruction = original.code[id];
    if (!belongs(instruction, merges)) continue;
    if (instruction.op != Op::reduce) {
      values[id] = builder.copy(original, instruction, values);
      continue;
    }
    const int partials =
        builder.declare(ir::Operand{.dtype = storing_dtype(instruction.type),
                                    .role = merges ? ir::Role::input : ir::Role::output,
                                    .level = merges ? Level::inner : Level::outer});
    const ir::Value terms = merges ? builder.emit(Op::input, instruction.type, {}, partials)
                                   : values[instruction.arguments[0]];
    values[id] = builder.emit(Op::reduce, instruction.type, {terms}, instruction.immediate);
    if (!merges) builder.emit(Op::output, instruction.type, {values[id]}, partials);
  }
  // Programs are numbered from 1 upward, so the top bits are free to mark the halves.
  Half half{.program = std::move(builder).finish(),
            .id = launch.program_id | (std::uint64_t{1} << (merges ? 63U : 62U)),
            .origins = {}};
  prune_operands(half, original.operands.size());
  schedule(half.program);
  return half;
}

}  // namespace

std::shared_ptr<const Split> split_program(const Launch& launch) {
  static auto& splits = *new Memo<std::uint64_t, Split>(remembered_splits);
  return splits.get(launch.program_id, [&] {
    std::vector<DType> dtypes;
    for (const Instruction& instruction : launch.program->code) {
      if (instruction.op == Op::reduce) dtypes.push_back(storing_dtype(instruction.type));
    }
    return std::make_shared<const Split>(make_half(launch, false), make_half(launch, true), dtypes);
  });
}

}  // namespace tercet::gpu
