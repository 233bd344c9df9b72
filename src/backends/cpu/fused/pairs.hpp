// Reductions over all pairs, such as the potential of each body among all the others.
//
// Every row reads the same lines. So a tile takes a stretch of those through many rows, while it is
// in the first-level cache, and its chain is pointed at each row in turn without any other step.
#pragma once

#include <optional>

#include "backends/cpu/fused/routine.hpp"
#include "backends/cpu/fused/tiling.hpp"
#include "backends/primitives.hpp"

namespace tercet::cpu {

/// The outer axis along which the lines repeat, if the launch is such a reduction.
[[nodiscard]] std::optional<int> find_pairing_axis(const Routine& routine, const Launch& launch);

/// Does the work of the inner section on a tile that extends along that axis and the inner one.
void fold_pairs(Frame& frame, LineAxes axes);

}  // namespace tercet::cpu
