#include "graph/domain.hpp"

#include <algorithm>
#include <cstdlib>

namespace tercet::graph {
namespace {

Layout visited(const Domain& domain, const IndexMap& map) {
  const bool per_row = map.rank() <= domain.outer_rank;
  return map.over(per_row ? domain.extents.slice(0, domain.outer_rank) : domain.extents);
}

Shape reduced_extents(const Node& reduction) {
  const Layout& input = reduction.inputs[0].layout;
  return input.shape.slice(reduction.shape.size(), input.rank());
}

/// Whether the elements of a row lie closer together than the rows do, and are few enough.
bool has_short_dense_rows(const Node& reduction, const Capabilities& limits) {
  const Layout& input = reduction.inputs[0].layout;
  const int kept = reduction.shape.size();
  std::int64_t closest = INT64_MAX;
  for (int axis = kept; axis < input.rank(); ++axis) {
    closest = std::min(closest, std::abs(input.strides[axis]));
  }
  for (int axis = 0; axis < kept; ++axis) {
    const std::int64_t stride = std::abs(input.strides[axis]);
    if (input.shape[axis] > 1 && stride != 0 && stride < closest) return false;
  }
  return reduced_extents(reduction).product() <= limits.max_staged_row;
}

}  // namespace

bool Domain::repeats(const IndexMap& map, std::int64_t size) const {
  const Layout layout = visited(*this, map);
  return layout.size() > size || std::ranges::count(layout.strides, 0) > 0;
}

bool Domain::visits_once(const IndexMap& map, std::int64_t size) const {
  const Layout layout = visited(*this, map);
  return layout.size() == size && !layout.may_overlap();
}

bool Domain::visits_little(const IndexMap& map, std::int64_t size) const {
  return visited(*this, map).size() <= size / 4;
}

void Domain::split_into_rows(const IndexMap& map, const Node& reduction,
                             const Capabilities& limits) {
  if (extents.slice(map.rank(), extents.size()) != reduced_extents(reduction)) return;
  if (!has_short_dense_rows(reduction, limits)) return;
  outer_rank = map.rank();
  root_spans_rows = can_stage = true;
}

bool Domain::fit_reduction(const IndexMap& map, bool within_row, const Node& reduction,
                           const Capabilities& limits) {
  const bool stageable = has_short_dense_rows(reduction, limits);
  if (!has_rows()) {
    extents.append(reduced_extents(reduction));
    can_stage = stageable;
    return true;
  }
  const bool staged = within_row || root_spans_rows;
  return map.rank() <= outer_rank && (!staged || (can_stage && stageable)) &&
         extents.slice(outer_rank, extents.size()) == reduced_extents(reduction);
}

Shape without_ones(const Shape& shape) {
  Shape result;
  for (const std::int64_t length : shape) {
    if (length != 1) result.push_back(length);
  }
  return result;
}

}  // namespace tercet::graph
