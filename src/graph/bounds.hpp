// What keeps recording bounded: in the size of a pending graph, and in the memory that it holds.
#pragma once

#include "graph/node.hpp"

namespace tercet::graph {

/// Sets the extent of a node that has just been recorded. The caller holds the graph's lock.
void measure(Graph& graph, Node& node);

/// Whether to compute a node now, because the work that ends in it has grown large.
///
/// A cut is made early where the last few operations look like those at an earlier cut. So a long
/// loop is cut at the same point of its body each time, and its pieces share their kernels.
[[nodiscard]] bool should_cut(const Extent& extent);

/// Notes a stored value that no slot holds, so that pending work may be all that keeps it alive.
/// The caller holds the graph's lock.
void note_orphan(Graph& graph, const Value& value);

/// If such values have come to fill much memory, computes what reads them.
void release_orphans(const Backend& backend);

}  // namespace tercet::graph
