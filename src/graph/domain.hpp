// The points that a kernel visits, and how reductions give it rows.
#pragma once

#include "graph/index_map.hpp"
#include "graph/node.hpp"

namespace tercet::graph {

/// A kernel's domain starts as the shape of its root. The first reduction that it takes in gives
/// it rows: new axes if the root has one element for each of the reduction's, or the root's own
/// last axes if the reduction is broadcast back along them.
struct Domain {
  Shape extents = {};  ///< None is 1.
  int outer_rank = 0;  ///< The axes after these run along a row.
  /// The root has an element at each point of a row, rather than one for the row.
  bool root_spans_rows = false;
  /// Rows are short and dense enough to stay on the chip from one stage to the next.
  bool can_stage = false;
  int reductions = 0;
  int operands = 0;  ///< Counts each node that may yet be loaded.

  [[nodiscard]] bool has_rows() const { return outer_rank < extents.size(); }

  /// Whether a value of `size` elements, reached through `map`, would be computed more than once
  /// for an element. What does not vary along a row is computed once for the row.
  [[nodiscard]] bool repeats(const IndexMap& map, std::int64_t size) const;

  /// Whether each of its elements would be computed exactly once.
  [[nodiscard]] bool visits_once(const IndexMap& map, std::int64_t size) const;

  /// Whether so few of its elements would be computed that it does not count as computing it.
  [[nodiscard]] bool visits_little(const IndexMap& map, std::int64_t size) const;

  /// Makes rows of the last axes, if `map` repeats `reduction` along exactly its own.
  void split_into_rows(const IndexMap& map, const Node& reduction, const Capabilities& limits);

  /// Whether `reduction` can run along the rows, which are added if there are none.
  [[nodiscard]] bool fit_reduction(const IndexMap& map, bool within_row, const Node& reduction,
                                   const Capabilities& limits);
};

[[nodiscard]] Shape without_ones(const Shape& shape);

}  // namespace tercet::graph
