#include "core/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

namespace tercet {

Layout Layout::contiguous(const Shape& shape) {
  Layout layout{.shape = shape, .strides = shape};
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return layout;
}

bool Layout::is_contiguous() const {
  std::int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return size() == 0;
    stride *= shape[axis];
  }
  return true;
}

bool Layout::may_overlap() const {
  if (is_contiguous()) return false;
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1) steps.emplace_back(std::abs(strides[axis]), shape[axis]);
  }
  std::ranges::sort(steps);
  std::int64_t covered = 0;
  for (const auto& [stride, length] : steps) {
    if (stride <= covered) return true;
    covered += stride * (length - 1);
  }
  return false;
}

Reach Layout::reach() const {
  Reach reach{.low = offset, .high = offset};
  for (int axis = 0; axis < rank(); ++axis) {
    (strides[axis] < 0 ? reach.low : reach.high) += strides[axis] * (shape[axis] - 1);
  }
  return reach;
}

std::optional<Layout> Layout::reshaped(const Shape& new_shape) const {
  Layout result = contiguous(new_shape);
  result.offset = offset;
  if (is_contiguous()) return result;

  // Each run of merged axes has to split exactly into axes of the new shape.
  const Layout runs = merged();
  int run = runs.rank();
  std::int64_t left = 1;
  std::int64_t stride = 1;
  for (int axis = new_shape.size() - 1; axis >= 0; --axis) {
    if (left == 1 && new_shape[axis] != 1) {
      --run;
      left = runs.shape[run];
      stride = runs.strides[run];
    }
    if (left % new_shape[axis] != 0) return std::nullopt;
    result.strides[axis] = stride;
    left /= new_shape[axis];
    stride *= new_shape[axis];
  }
  return result;
}

std::optional<Layout> Layout::broadcast(const Shape& new_shape) const {
  const int added = new_shape.size() - rank();
  if (added < 0) return std::nullopt;
  Layout result{
      .shape = new_shape, .strides = Shape::filled(new_shape.size(), 0), .offset = offset};
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == new_shape[added + axis]) {
      result.strides[added + axis] = strides[axis];
    } else if (shape[axis] != 1) {
      return std::nullopt;
    }
  }
  return result;
}

Layout Layout::permuted(const Shape& axes) const {
  return {.shape = pick(shape, axes), .strides = pick(strides, axes), .offset = offset};
}

Layout Layout::merged() const {
  Layout result{.offset = offset};
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (result.rank() > 0 && result.strides.back() == strides[axis] * shape[axis]) {
      result.shape.back() *= shape[axis];
      result.strides.back() = strides[axis];
    } else {
      result.shape.push_back(shape[axis]);
      result.strides.push_back(strides[axis]);
    }
  }
  return result;
}

Shape pick(const Shape& values, const Shape& axes) {
  Shape picked;
  for (const std::int64_t axis : axes) picked.push_back(values[axis]);
  return picked;
}

Shape splice(const Shape& values, int first, int last, const Shape& middle) {
  Shape result = values.slice(0, first);
  result.append(middle);
  result.append(values.slice(last, values.size()));
  return result;
}

}  // namespace tercet
