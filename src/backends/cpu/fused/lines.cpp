#include "backends/cpu/fused/lines.hpp"

#include <algorithm>
#include <functional>
#include <span>

#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/fused/line_ports.hpp"

namespace tercet::cpu {

bool can_map_lines(const Routine& routine, const Launch& launch, int axis) {
  if (!routine.reductions.empty() || launch.outer_rank < launch.extents.size()) return false;
  const std::span<const Step> steps = routine.steps_of(routine.stages.front().outer);
  const auto middle = std::ranges::find_if_not(steps, [&](const Step& step) {
    return step.kernel == aim_at_output || loads_in_place(step, launch, axis);
  });
  if (middle == steps.end() || middle->kernel != run_chain) return false;

  // A line of booleans would have to start within a byte.
  const Chain& chain = *routine.chains[middle->immediate];
  const auto is_boolean = [](const Chain::Port& port) { return port.bits == 1; };
  if (std::ranges::any_of(chain.inputs, is_boolean) ||
      std::ranges::any_of(chain.outputs, is_boolean))
    return false;
  const auto is_given = [&](int value) {
    return value == no_register ||
           std::ranges::count(chain.outputs, value, &Chain::Port::index) > 0;
  };
  return std::all_of(middle + 1, steps.end(), [&](const Step& step) {
    return step.kernel != run_chain && step.result == no_register &&
           std::ranges::all_of(step.arguments, is_given);
  });
}

Section map_lines(Frame& frame, LineAxes axes) {
  const Section whole = frame.routine.stages.front().outer;
  const std::span<const Step> steps = frame.routine.steps_of(whole);
  const auto middle = std::ranges::find(steps, &run_chain, &Step::kernel);
  const Chain& chain = *frame.routine.chains[middle->immediate];
  LinePorts ports(chain, {steps.begin(), middle}, frame, axes);
  const MachineCode& code = code_for(chain, ports.pattern());
  if (std::ranges::any_of(code.gives_scalar, std::identity())) return whole;

  const int length = frame.tile.sides.front().length;
  const int ragged = length % block_lanes;
  for (int line = 0; line * length < frame.tile.count; ++line) {
    ports.move_to(line);
    ports.aim_outputs(line * length);
    run_lanes(code, ports.data(), 0, length - ragged, frame.prefetcher);
    if (ragged > 0) code(ports.data(), length - block_lanes, length);
  }
  return {.first = whole.first + static_cast<int>(middle - steps.begin()) + 1, .last = whole.last};
}

}  // namespace tercet::cpu
