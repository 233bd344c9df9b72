#include "backends/cpu/fused/pairs.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "backends/cpu/fused/folding.hpp"
#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/fused/line_ports.hpp"

namespace tercet::cpu {
namespace {

std::span<const Step> inner_steps(const Routine& routine) {
  return routine.steps_of(routine.stages.front().inner);
}

/// Whether the inner section only brings values to one chain, which can fold all that it gives.
bool is_one_folding_chain(const Routine& routine, const Launch& launch) {
  const auto brings_value = [&](const Step& step) {
    return is_expansion(step) || (loads_in_place(step, launch, launch.outer_rank) &&
                                  launch.operands[step.immediate].strides.back() == 1);
  };
  const std::span<const Step> steps = inner_steps(routine);
  const auto last = std::ranges::find_if_not(steps, brings_value);
  if (last == steps.end() || last->kernel != run_chain) return false;
  const Chain& chain = *routine.chains[last->immediate];
  return !chain.terms.empty() && std::ssize(chain.terms) == steps.end() - last - 1;
}

/// Whether the terms of each reduction depend on a line, so that none is a scalar.
bool all_terms_vary(const ir::Program& program) {
  std::vector<bool> varies;
  for (const ir::Instruction& instruction : program.code) {
    const bool is_line = instruction.op == ir::Op::input && instruction.level == ir::Level::inner;
    // A variable may be assigned a scalar later.
    const bool inherits =
        instruction.op != ir::Op::variable &&
        std::ranges::any_of(arguments_of(instruction), [&](int id) { return varies[id]; });
    varies.push_back(is_line || inherits);
    if (instruction.op == ir::Op::reduce && !varies.back()) return false;
  }
  return true;
}

}  // namespace

std::optional<int> find_pairing_axis(const Routine& routine, const Launch& launch) {
  if (routine.is_staged || launch.extents.size() != launch.outer_rank + 1 ||
      launch.row_length() < folded_stretch / 2 || !is_one_folding_chain(routine, launch))
    return {};
  for (int axis = launch.outer_rank - 1; axis >= 0; --axis) {
    const auto moves = [&](const Step& step) {
      return is_load(step) && launch.operands[step.immediate].strides[axis] != 0;
    };
    if (launch.extents[axis] > 1 && std::ranges::none_of(inner_steps(routine), moves))
      return all_terms_vary(*launch.program) ? std::optional(axis) : std::nullopt;
  }
  return {};
}

void fold_pairs(Frame& frame, LineAxes axes) {
  const std::span<const Step> steps = inner_steps(frame.routine);
  const auto last = std::ranges::find(steps, &run_chain, &Step::kernel);
  const Chain& chain = *frame.routine.chains[last->immediate];
  LinePorts ports(chain, {steps.begin(), last}, frame, axes);
  PartialTotals partials(chain, code_for(chain, ports.pattern().folding()), ports.data(), frame);

  // A ragged end is part of a block that ends with the lines, and may start in the tile before.
  const int run = frame.tile.count / frame.tile.layout.rows;
  const int ragged = run % block_lanes;
  const MachineCode* plain = ragged > 0 ? &code_for(chain, ports.pattern()) : nullptr;
  ports.aim_outputs(block_lanes - run);

  for (int row = 0; row < frame.tile.layout.rows; ++row) {
    ports.move_to(row);
    partials.fold(0, run - ragged);
    if (plain == nullptr) continue;
    (*plain)(ports.data(), run - block_lanes, run);
    partials.take(block_lanes - ragged, ragged);
  }
  partials.add_to_totals();
}

}  // namespace tercet::cpu
