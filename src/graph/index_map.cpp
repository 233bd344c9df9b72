#include "graph/index_map.hpp"

#include <utility>

namespace tercet::graph {

IndexMap::IndexMap(std::int64_t offset, Shape strides)
    : offset_(offset), strides_(std::move(strides)) {
  while (!strides_.empty() && strides_.back() == 0) strides_.erase(rank() - 1);
}

Layout IndexMap::over(const Shape& extents) const {
  Layout layout{.shape = extents, .strides = extents, .offset = offset_};
  for (int axis = 0; axis < extents.size(); ++axis) layout.strides[axis] = stride(axis);
  return layout;
}

std::optional<IndexMap> IndexMap::through(const Layout& input, const Shape& extents) const {
  // The offset and each stride are split into digits, one for each axis of the input. If the
  // coordinates that those digits add up to stay in range, no carry occurs and the split is exact.
  const Layout axes = input.merged();
  Layout rest = over(extents);
  Layout result{.strides = Shape::filled(extents.size(), 0), .offset = axes.offset};
  std::int64_t place_value = axes.size();
  for (int axis = 0; axis < axes.rank(); ++axis) {
    place_value /= axes.shape[axis];
    Layout coordinate{.shape = extents, .strides = extents, .offset = rest.offset / place_value};
    rest.offset %= place_value;
    result.offset += coordinate.offset * axes.strides[axis];
    for (int along = 0; along < extents.size(); ++along) {
      coordinate.strides[along] = rest.strides[along] / place_value;
      rest.strides[along] %= place_value;
      result.strides[along] += coordinate.strides[along] * axes.strides[axis];
    }
    const Reach reach = coordinate.reach();
    if (reach.low < 0 || reach.high >= axes.shape[axis]) return std::nullopt;
  }
  return IndexMap(result.offset, std::move(result.strides));
}

}  // namespace tercet::graph
