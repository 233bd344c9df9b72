#include "backends/cpu/fused/pairs.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "backends/cpu/fused/folding.hpp"
#include "backends/cpu/fused/kernels.hpp"

namespace tercet::cpu {
namespace {

std::span<const Step> inner_steps(const Routine& routine) {
  const Section inner = routine.stages.front().inner;
  return std::span(routine.steps).subspan(inner.first, inner.size());
}

bool is_load(const Step& step) { return step.operand && step.kernel != aim_at_output; }

bool is_expansion(const Step& step) {
  return step.kernel == transfer_kernel(Transfer::expand, step.bits == 64 ? uint64 : uint32);
}

/// Whether the inner section only brings values to one chain, which can fold all that it gives.
bool is_one_folding_chain(const Routine& routine, const Launch& launch) {
  const auto brings_value = [&](const Step& step) {
    if (!is_load(step)) return is_expansion(step);
    return !is_complex(*step.operand) && (itemsize(*step.operand) >= 4 || step.is_direct) &&
           launch.operands[step.immediate].strides.back() == 1;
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

/// Points the ports of a chain at each row of a tile.
class RowPorts {
 public:
  RowPorts(const Chain& chain, std::span<const Step> steps, const Frame& frame) {
    for (const Chain::Port& input : chain.inputs) {
      const auto step = std::ranges::find(steps.rbegin(), steps.rend(), input.index, &Step::result);
      if (step != steps.rend() && is_load(*step)) {
        connect_line(*step, frame);
      } else {
        connect_scalars(frame.registers[step == steps.rend() ? input.index : step->arguments[0]],
                        input.bits);
      }
      ++count_;
    }
  }

  [[nodiscard]] const ChainPattern& pattern() const { return pattern_; }
  [[nodiscard]] std::uint64_t* data() { return ports_.data(); }

  void move_to(int row) {
    for (const Column& column : std::span(columns_).first(column_count_)) {
      ports_[column.port] = column.bits == 64 ? column.values->as<std::uint64_t>()[row]
                                              : column.values->as<std::uint32_t>()[row];
    }
  }

 private:
  /// A register with a value for each row.
  struct Column {
    const Register* values;
    int port;
    int bits;
  };

  void connect_line(const Step& load, const Frame& frame) {
    pattern_.lanes |= std::uint64_t{1} << count_;
    if (load.is_direct) pattern_.direct_inputs |= std::uint64_t{1} << count_;
    ports_[count_] = reinterpret_cast<std::uintptr_t>(frame.buffer(&load).handle) +
                     (frame.patch(&load).offset *
                      itemsize(frame.launch.program->operands[load.immediate].dtype));
  }

  void connect_scalars(const Register& values, int bits) {
    if (values.is_scalar()) {
      ports_[count_] = *values.as<std::uint64_t>();
    } else {
      columns_[column_count_++] = {.values = &values, .port = count_, .bits = bits};
    }
  }

  ChainPattern pattern_;
  ChainPorts ports_;
  int count_ = 0;
  std::array<Column, max_chain_inputs> columns_;
  int column_count_ = 0;
};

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

void fold_pairs(Frame& frame) {
  const std::span<const Step> steps = inner_steps(frame.routine);
  const auto last = std::ranges::find(steps, &run_chain, &Step::kernel);
  const Chain& chain = *frame.routine.chains[last->immediate];
  RowPorts ports(chain, {steps.begin(), last}, frame);
  PartialTotals partials(chain, code_for(chain, ports.pattern().folding()), ports.data(), frame);

  // A ragged end is part of a block that ends with the lines, and may start in the tile before.
  const int run = frame.tile.count / frame.tile.layout.rows;
  const int ragged = run % block_lanes;
  const MachineCode* plain = ragged > 0 ? &code_for(chain, ports.pattern()) : nullptr;
  std::uint64_t* port = ports.data() + chain.inputs.size();
  for (const Chain::Port& output : chain.outputs) {
    *port++ = reinterpret_cast<std::uintptr_t>(frame.registers[output.index].room) -
              ((run - block_lanes) * output.bits / 8);
  }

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
