// Two layouts meet if steps up from the start of one and steps down from the end of the other
// together cover the distance between those two places. That is a bounded knapsack.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

#include "ops/support.hpp"
#include "tercet/views.hpp"

namespace tercet {
namespace {

/// A step that can be taken from 0 to `most` times.
struct BoundedStep {
  std::int64_t size = 0;
  std::int64_t most = 0;
};

/// Sorts the steps by size, and joins those that reach the same places as one smaller step would.
std::vector<BoundedStep> joined_steps(std::vector<BoundedStep> steps) {
  std::erase_if(steps, [](const BoundedStep& step) { return step.size == 0 || step.most == 0; });
  std::ranges::sort(steps, {}, &BoundedStep::size);
  std::vector<BoundedStep> joined;
  for (const BoundedStep& step : steps) {
    const auto smaller = std::ranges::find_if(joined, [&](const BoundedStep& other) {
      return step.size % other.size == 0 && step.size / other.size <= other.most + 1;
    });
    if (smaller == joined.end()) {
      joined.push_back(step);
    } else {
      smaller->most += step.size / smaller->size * step.most;
    }
  }
  return joined;
}

/// Tries each count of the largest step that leaves a distance within reach of the others.
bool can_cover(std::span<const BoundedStep> steps, std::int64_t distance) {
  if (steps.empty()) return distance == 0;
  const BoundedStep& largest = steps.back();
  const auto others = steps.first(steps.size() - 1);
  std::int64_t reach = 0;
  std::int64_t divisor = largest.size;
  for (const BoundedStep& step : others) {
    reach += step.size * step.most;
    divisor = std::gcd(divisor, step.size);
  }
  if (distance < 0 || distance % divisor != 0) return false;
  for (std::int64_t count = std::min(largest.most, distance / largest.size); count >= 0; --count) {
    const std::int64_t left = distance - (count * largest.size);
    if (left > reach) break;
    if (can_cover(others, left)) return true;
  }
  return false;
}

/// The bytes of the elements of `x`, if its storage starts at `address`.
Layout byte_layout(const Tensor& x, std::int64_t address) {
  const int width = itemsize(x.dtype());
  Layout layout = ops::layout_of(x);
  layout.offset = address + (layout.offset * width);
  for (std::int64_t& stride : layout.strides) stride *= width;
  layout.shape.push_back(width);
  layout.strides.push_back(1);
  return layout;
}

bool layouts_meet(const Layout& a, const Layout& b) {
  std::vector<BoundedStep> steps;
  for (const Layout* layout : {&a, &b}) {
    for (int axis = 0; axis < layout->rank(); ++axis)
      steps.push_back({.size = std::abs(layout->strides[axis]), .most = layout->shape[axis] - 1});
  }
  return can_cover(joined_steps(std::move(steps)), b.reach().high - a.reach().low);
}

}  // namespace

bool shares_memory(const Tensor& a, const Tensor& b) {
  if (a.size() == 0 || b.size() == 0 || a.device() != b.device()) return false;
  if (graph::TensorAccess::slot(a) == graph::TensorAccess::slot(b))
    return layouts_meet(ops::layout_of(a), ops::layout_of(b));
  const graph::Value first = ops::view_of(a).value;
  const graph::Value second = ops::view_of(b).value;
  if (!first->is_shared_outside() || !second->is_shared_outside()) return false;
  return layouts_meet(byte_layout(a, reinterpret_cast<std::intptr_t>(first->buffer->handle)),
                      byte_layout(b, reinterpret_cast<std::intptr_t>(second->buffer->handle)));
}

}  // namespace tercet
