#include "backends/webgpu/wgsl/guards.hpp"

#include <algorithm>
#include <cmath>

#include "backends/gpu/printer.hpp"

namespace tercet::webgpu {
namespace {

using ir::Op;

/// Whether the instruction rounds a result, by rules that a driver may bend.
bool rounds(Op op) {
  switch (op) {
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::fma:
    case Op::polynomial:
    case Op::sqrt:
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::round:
    case Op::convert: return true;
    default: return false;
  }
}

bool compares(Op op) {
  return op == Op::equal || op == Op::not_equal || op == Op::less || op == Op::less_equal ||
         op == Op::minimum || op == Op::maximum;
}

}  // namespace

Guards::Guards(const ir::Program& kernel, const Target& target)
    : kernel_(kernel),
      fuses_(target.fuses),
      only_written_(kernel.code.size(), true),
      exposed_(kernel.code.size()) {
  for (std::size_t id = kernel.code.size(); id-- > 0;) {
    const ir::Instruction& user = kernel.code[id];
    const bool writes = user.op == Op::store
                            ? kernel.memories[user.immediate].space == ir::Space::output
                            : user.op == Op::pack && only_written_[id];
    if (writes) continue;
    for (const int used : arguments_of(user)) only_written_[used] = false;
  }
  // Loops carry values backward, through variables and memories.
  std::vector<bool> exposed_memories(kernel.memories.size());
  while (spread_exposure(exposed_memories)) {
  }
}

bool Guards::is_fused(Op op) const { return fuses_ && (op == Op::fma || op == Op::polynomial); }

bool Guards::spread_exposure(std::vector<bool>& exposed_memories) {
  bool spread = false;
  const auto mark = [&](std::vector<bool>::reference flag, bool exposed) {
    if (exposed && !flag) flag = spread = true;
  };
  for (int id = 0; id < std::ssize(kernel_.code); ++id) {
    const ir::Instruction& instruction = kernel_.code[id];
    if (!is_float(instruction.type)) continue;
    const bool inherited =
        std::ranges::any_of(arguments_of(instruction), [&](int used) { return exposed_[used]; });
    switch (instruction.op) {
      case Op::assign: mark(exposed_[instruction.arguments[0]], inherited); break;
      case Op::store: mark(exposed_memories[instruction.immediate], inherited); break;
      case Op::load: mark(exposed_[id], exposed_memories[instruction.immediate]); break;
      case Op::negate:
      case Op::abs:
      case Op::bitcast: mark(exposed_[id], true); break;
      default: mark(exposed_[id], rounds(instruction.op) ? !on_result(id) : inherited);
    }
  }
  return spread;
}

bool Guards::on_result(int id) const {
  const ir::Instruction& instruction = kernel_.code[id];
  return is_float(instruction.type) && rounds(instruction.op) && !is_fused(instruction.op) &&
         !only_written_[id];
}

bool Guards::on_use(const ir::Instruction& user, int id) const {
  return exposed_[id] && (compares(user.op) || (rounds(user.op) && !is_fused(user.op)));
}

bool Guards::on_constant(ir::Type type, std::uint64_t bits) {
  const double value = gpu::float_value(type, bits);
  const bool normal =
      type == ir::Type::f32 ? std::isnormal(static_cast<float>(value)) : std::isnormal(value);
  return !normal || std::abs(value) == 1;
}

}  // namespace tercet::webgpu
