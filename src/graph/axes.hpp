// Putting a kernel's axes in the order and number that suit memory.
#pragma once

#include <span>

#include "graph/plan.hpp"

namespace tercet::graph {

/// Orders the outer axes of `step`, and the inner ones, as its main operand lies in memory, and
/// merges the neighbours that every operand runs through evenly. It leaves at least one outer axis.
void simplify_axes(Step& step, std::span<const ir::Operand> operands);

}  // namespace tercet::graph
