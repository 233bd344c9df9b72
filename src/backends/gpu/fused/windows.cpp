#include "backends/gpu/fused/windows.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "core/integers.hpp"

namespace tercet::gpu {
namespace {

/// Of the rows in a window, of the points in a row, and of the registers' worth in a binding.
constexpr std::int64_t most_points = (std::int64_t{1} << 31) - (std::int64_t{1} << 20);

std::int64_t span_of(const Access& access, const Shape& extents) {
  const Reach reach = reach_of(access, extents);
  return reach.high - reach.low + 1;
}

/// The axis from `first` up to `last` that is longest when measured by `strides`.
int longest_axis(const Shape& window, const Shape& strides, int first, int last) {
  const auto length = [&](int axis) { return (window[axis] - 1) * std::abs(strides[axis]); };
  int longest = first;
  for (int axis = first; axis < last; ++axis) {
    if (length(axis) > length(longest)) longest = axis;
  }
  return longest;
}

std::optional<int> axis_to_cut(const Launch& launch, const Limits& limits, const Shape& window) {
  const int rank = window.size();
  for (const auto& [first, last] : {std::pair(0, launch.outer_rank), {launch.outer_rank, rank}}) {
    if (window.slice(first, last).product() > most_points)
      return longest_axis(window, Shape::filled(rank, 1), first, last);
  }
  for (std::size_t id = 0; id < launch.operands.size(); ++id) {
    const ir::Operand& operand = launch.program->operands[id];
    const Access& access = launch.operands[id];
    std::int64_t room = (limits.max_binding_bytes - binding_alignment) / itemsize(operand.dtype);
    if (!limits.wide_indices) room = std::min(room, most_points / ir::part_count(operand.dtype));
    if (operand.role == ir::Role::position || span_of(access, window) <= room) continue;
    const int cuttable = launch.program->is_staged() ? launch.outer_rank : rank;
    const Shape smallest = splice(window, 0, cuttable, Shape::filled(cuttable, 1));
    if (span_of(access, smallest) <= room / 2)
      return longest_axis(window, access.strides, 0, cuttable);
  }
  return std::nullopt;
}

}  // namespace

Shape window_extents(const Launch& launch, const Limits& limits) {
  Shape window = launch.extents;
  while (const std::optional<int> axis = axis_to_cut(launch, limits, window)) {
    // A multiple of four keeps each window as aligned as the first.
    const std::int64_t half = ceil_div(window[*axis], 2);
    window[*axis] = half > 4 ? round_up(half, 4) : half;
  }
  return window;
}

void for_each_window(const Launch& launch, const Shape& window,
                     const std::function<void(const Launch&, std::int64_t)>& visit) {
  Shape counts = window;
  for (int axis = 0; axis < window.size(); ++axis)
    counts[axis] = ceil_div(launch.extents[axis], window[axis]);
  const std::int64_t per_row = counts.slice(launch.outer_rank, counts.size()).product();
  for (std::int64_t number = 0; number < counts.product(); ++number) {
    std::vector<Access> operands(launch.operands.begin(), launch.operands.end());
    Launch piece = launch;
    piece.operands = operands;
    std::int64_t rest = number;
    for (int axis = window.size() - 1; axis >= 0; rest /= counts[axis--]) {
      const std::int64_t start = rest % counts[axis] * window[axis];
      piece.extents[axis] = std::min(window[axis], launch.extents[axis] - start);
      for (Access& access : operands) access.offset += start * access.strides[axis];
    }
    visit(piece, number % per_row);
  }
}

Reach reach_of(const Access& access, const Shape& extents) {
  const Reach reach =
      Layout{.shape = extents, .strides = access.strides, .offset = access.offset}.reach();
  return {.low = reach.low + access.displacement.low,
          .high = reach.high + access.displacement.high};
}

bool exceeds_32_bits(const ir::Operand& operand, const Access& access, const Shape& extents) {
  return span_of(access, extents) > most_points / ir::part_count(operand.dtype);
}

Binding binding_of(const ir::Operand& operand, const Access& access, const Shape& extents) {
  if (access.buffer == nullptr) return {};
  const Reach reach = reach_of(access, extents);
  const std::int64_t size = itemsize(operand.dtype);
  const std::int64_t last = (access.buffer->bytes / size) - 1;
  const std::int64_t start =
      std::clamp<std::int64_t>(reach.low, 0, last) * size / binding_alignment * binding_alignment;
  const std::int64_t end = (std::clamp<std::int64_t>(reach.high, 0, last) + 1) * size;
  return {.buffer = access.buffer, .offset = start, .bytes = end - start};
}

}  // namespace tercet::gpu
