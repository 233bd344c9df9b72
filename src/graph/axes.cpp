#include "graph/axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tercet::graph {
namespace {

/// The operand with the most elements; of equals, an output.
const Layout& main_layout(const Step& step, std::span<const ir::Operand> operands) {
  std::size_t best = 0;
  std::pair<std::int64_t, bool> best_claim;
  for (std::size_t id = 0; id < operands.size(); ++id) {
    if (operands[id].role == ir::Role::position) continue;
    const std::pair claim(footprint(step.sources[id].layout, uint8),
                          operands[id].role == ir::Role::output);
    if (claim > best_claim) {
      best = id;
      best_claim = claim;
    }
  }
  return step.sources[best].layout;
}

void order_axes(Step& step, const Layout& main) {
  Shape order = step.extents;
  std::iota(order.begin(), order.end(), 0);
  const auto spacing = [&](std::int64_t axis) {
    return main.strides[axis] == 0 ? INT64_MAX : std::abs(main.strides[axis]);
  };
  auto* const inner = order.begin() + step.outer_rank;
  std::ranges::stable_sort(order.begin(), inner, std::greater(), spacing);
  std::ranges::stable_sort(inner, order.end(), std::greater(), spacing);
  step.extents = pick(step.extents, order);
  for (Source& source : step.sources) source.layout = source.layout.permuted(order);
}

void merge_axes(Step& step) {
  for (int axis = step.extents.size() - 1; axis > 0; --axis) {
    const auto runs_on = [&](const Source& source) {
      return source.layout.strides[axis - 1] == source.layout.strides[axis] * step.extents[axis];
    };
    if (axis == step.outer_rank || !std::ranges::all_of(step.sources, runs_on)) continue;
    step.extents[axis] *= step.extents[axis - 1];
    step.extents.erase(axis - 1);
    for (Source& source : step.sources) source.layout.strides.erase(axis - 1);
    if (axis < step.outer_rank) --step.outer_rank;
  }
}

}  // namespace

void simplify_axes(Step& step, std::span<const ir::Operand> operands) {
  order_axes(step, main_layout(step, operands));
  merge_axes(step);
  if (step.outer_rank == 0) {
    step.outer_rank = 1;
    step.extents.insert(0, 1);
    for (Source& source : step.sources) source.layout.strides.insert(0, 0);
  }
  for (Source& source : step.sources) source.layout.shape = step.extents;
}

}  // namespace tercet::graph
