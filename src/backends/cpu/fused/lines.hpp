// Maps over lines that are too short to be tiles, and that operands do not hold end to end, as in a
// stencil or where a row is broadcast.
//
// A tile of many such lines would have to copy those operands. Instead its chain is pointed at each
// line in turn, and only the results are stored as a tile.
#pragma once

#include "backends/cpu/fused/routine.hpp"
#include "backends/cpu/fused/tiling.hpp"
#include "backends/primitives.hpp"

namespace tercet::cpu {

/// Whether the program is one chain, which can read its operands in place along `axis`.
[[nodiscard]] bool can_map_lines(const Routine& routine, const Launch& launch, int axis);

/// Begins the work on a tile of whole lines, each a block or longer. Gives the steps left to run.
[[nodiscard]] Section map_lines(Frame& frame, LineAxes axes);

}  // namespace tercet::cpu
