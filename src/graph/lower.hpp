// Turning a group of nodes into a fused program.
#pragma once

#include "graph/partition.hpp"
#include "graph/plan.hpp"

namespace tercet::graph {

/// The kernel for `group`. Its output overwrites the use `donor`, unless that is -1.
[[nodiscard]] Step lower(const Trace& trace, const Partition& parts, const Group& group, int donor);

}  // namespace tercet::graph
