#include "backends/cpu/fused/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

#include "backends/cpu/fused/folding.hpp"
#include "backends/cpu/fused/lines.hpp"
#include "backends/cpu/fused/machine_code.hpp"
#include "backends/cpu/fused/pairs.hpp"
#include "backends/cpu/memory.hpp"
#include "core/integers.hpp"

namespace tercet::cpu {
namespace {

using ir::Level;

/// A tile of this many lanes takes in no further axis: it repays the cost of starting a step, and
/// along one axis more operands are scalars or can be read in place.
constexpr int ample_lanes = 512;

/// The same where a further axis would make several operands be copied.
constexpr int least_lanes_in_place = 192;
constexpr int many_copies = 4;

/// Copying or repeating so few values costs less than starting every step again for each line.
constexpr int few_copies = 2;

/// The lanes of a tile that keeps nothing in the cache, and only has its start to repay.
constexpr int passing_lanes = 8192;

/// The rows of a tile of pairs: a vector's worth, whose totals are folded together.
constexpr std::int64_t paired_rows = 16;

/// A tile of lines holds only its results. Longer lines are quicker as tiles, written in place.
constexpr int lined_lanes = 2048;
constexpr int longest_line = 768;

/// Copying so many elements costs as much as pointing a chain at a line.
constexpr int line_cost = 320;

/// The length of a tile along the fast axis of an operand that is transposed against the others.
constexpr int crossing_length = 32;

/// A staged program keeps values for all points of a tile's rows, which should stay in the cache.
constexpr std::int64_t staged_points = std::int64_t{1} << 18;
constexpr std::int64_t least_staged_rows = 16;

/// Whether the operand is visited at every point of the domain, rather than once for each row.
bool is_pointwise(const Launch& launch, std::size_t operand) {
  const bool reduces = launch.outer_rank < launch.extents.size();
  return !reduces || launch.program->operands[operand].level == Level::inner;
}

/// The same, and it is memory.
bool is_swept(const Launch& launch, std::size_t operand) {
  return launch.program->operands[operand].role != ir::Role::position &&
         is_pointwise(launch, operand);
}

/// The operand whose order in memory the tiles follow: an output, else the one with most elements.
const Access* leading_operand(const Launch& launch) {
  const Access* leader = nullptr;
  std::int64_t largest = 0;
  for (std::size_t operand = 0; operand < launch.operands.size(); ++operand) {
    if (!is_swept(launch, operand)) continue;
    const Access& access = launch.operands[operand];
    if (launch.program->operands[operand].role == ir::Role::output) return &access;
    std::int64_t elements = 1;
    for (int axis = 0; axis < launch.extents.size(); ++axis) {
      if (access.strides[axis] != 0) elements *= launch.extents[axis];
    }
    if (elements > largest) leader = &access;
    largest = std::max(largest, elements);
  }
  return leader;
}

/// The distance between neighbours along `axis`; the greatest of all if the operand ignores it.
std::int64_t spacing(const Launch& launch, const Access& access, int axis) {
  const bool moves = access.strides[axis] != 0 && launch.extents[axis] > 1;
  return moves ? std::abs(access.strides[axis]) : INT64_MAX;
}

/// Whether the points take one chain, which uses its operands where they lie on `axis`.
bool passes_through(const Routine& routine, const Launch& launch, int axis) {
  if (routine.is_staged || routine.point_effort.chains != 1) return false;
  auto transfers = std::ssize(routine.reductions);
  for (std::size_t index = 0; index < launch.operands.size(); ++index) {
    const ir::Operand& operand = launch.program->operands[index];
    const std::int64_t stride = launch.operands[index].strides[axis];
    const bool is_plain = operand.role == ir::Role::input || operand.role == ir::Role::output;
    if (!is_plain || is_complex(operand.dtype) || (stride != 0 && stride != 1)) return false;
    if (operand.role == ir::Role::input) {
      ++transfers;
    } else if (is_swept(launch, index)) {
      transfers += 2;  // An output is also aimed at.
    }
  }
  return routine.point_effort.steps <= transfers + 1;
}

/// The operands that are contiguous along `axis`, and not from there along `next`.
int broken_operands(const Launch& launch, int axis, int next) {
  return static_cast<int>(std::ranges::count_if(launch.operands, [&](const Access& access) {
    return access.strides[axis] == 1 && access.strides[next] != launch.extents[axis];
  }));
}

/// The values that a tile has to copy or repeat once it extends from `axis` along `next`.
int copies_across(const Routine& routine, const Launch& launch, int axis, int next) {
  int copies = routine.expansions;
  for (std::size_t index = 0; index < launch.operands.size(); ++index) {
    const Shape& strides = launch.operands[index].strides;
    if (is_pointwise(launch, index) && strides[next] != strides[axis] * launch.extents[axis])
      ++copies;
  }
  return copies;
}

/// Whether `map_lines` can take lines along `axis`, and spares enough copies to repay it.
bool suits_lines(const Routine& routine, const Launch& launch, int axis, int next) {
  const std::int64_t length = launch.extents[axis];
  if (length < block_lanes || length > longest_line) return false;
  const int copies = copies_across(routine, launch, axis, next);
  return copies >= few_copies && copies * length >= line_cost &&
         can_map_lines(routine, launch, axis);
}

}  // namespace

Tiling::Tiling(const Routine& routine, const Launch& launch) : rank_(launch.extents.size()) {
  for (int i = 0; i < rank_; ++i) {
    const int axis = rank_ - 1 - i;
    cuts_[i] = {.extent = launch.extents[axis],
                .axis = axis,
                .length = 1,
                .level = axis < launch.outer_rank ? Level::outer : Level::inner};
  }
  if (const std::optional<int> axis = find_pairing_axis(routine, launch)) {
    std::swap(cuts_[1], *std::ranges::find(cuts_, *axis, &Cut::axis));
    cut_into_lines(folded_stretch, paired_rows);
    return;
  }
  if (rank_ > 1) order_axes(launch);
  const bool crossed = rank_ > 1 && promote_crossing_axis(launch);
  const Cut& first = cuts_[0];
  if (!crossed && rank_ > 1 && suits_lines(routine, launch, first.axis, cuts_[1].axis)) {
    cut_into_lines(first.extent, lined_lanes / first.extent);
    return;
  }
  const std::int64_t most_rows =
      routine.is_staged ? std::max(staged_points / launch.row_length(), least_staged_rows)
                        : INT64_MAX;
  // A crossed tile has to be long in two directions to use memory well.
  int most_lanes = (crossed ? 2 : 1) * routine.tile_lanes;
  if (first.extent > most_lanes) {
    const auto terms = std::ssize(routine.reductions);
    const bool keeps_terms = terms > (first.level == Level::inner ? most_folded_terms() : 0);
    if (!keeps_terms && passes_through(routine, launch, first.axis)) most_lanes = passing_lanes;
  } else if (!crossed && rank_ > 1 && first.extent >= least_lanes_in_place &&
             broken_operands(launch, first.axis, cuts_[1].axis) >= many_copies) {
    most_lanes = static_cast<int>(first.extent);
  }
  const bool wants_second_axis =
      crossed ||
      (rank_ > 1 && copies_across(routine, launch, first.axis, cuts_[1].axis) <= few_copies);
  choose_lengths(most_lanes, most_rows, crossed, wants_second_axis);
}

void Tiling::cut_into_lines(std::int64_t most_length, std::int64_t most_lines) {
  line_axes_ = {.along = cuts_[0].axis, .across = cuts_[1].axis};
  cuts_[0].length = static_cast<int>(std::min(cuts_[0].extent, most_length));
  cuts_[1].length = static_cast<int>(std::min(cuts_[1].extent, most_lines));
  count_tiles();
}

void Tiling::order_axes(const Launch& launch) {
  const Access* leader = leading_operand(launch);
  if (leader == nullptr) return;
  std::ranges::sort(std::span(cuts_).first(rank_), {}, [&](const Cut& cut) {
    return std::pair(spacing(launch, *leader, cut.axis), -cut.axis);
  });
}

/// If an operand would use just one element of each cache line along the first axis, makes its own
/// fast axis the second.
bool Tiling::promote_crossing_axis(const Launch& launch) {
  const auto cuts = std::span(cuts_).first(rank_);
  for (std::size_t operand = 0; operand < launch.operands.size(); ++operand) {
    if (!is_swept(launch, operand)) continue;
    const Access& access = launch.operands[operand];
    const std::int64_t line = cache_line / itemsize(launch.program->operands[operand].dtype);
    if (std::abs(access.strides[cuts[0].axis]) < line) continue;
    const auto distance = [&](const Cut& cut) { return spacing(launch, access, cut.axis); };
    const auto fastest = std::ranges::min_element(cuts, {}, distance);
    if (distance(*fastest) >= line) continue;
    std::rotate(cuts.begin() + 1, fastest, fastest + 1);
    return true;
  }
  return false;
}

void Tiling::choose_lengths(int most_lanes, std::int64_t most_rows, bool crossed,
                            bool wants_second_axis) {
  int lanes = 1;
  int rows = 1;
  int sides = 0;
  bool has_slabs = false;
  for (int i = 0; i < rank_; ++i) {
    Cut& cut = cuts_[i];
    const bool is_outer = cut.level == Level::outer;
    std::int64_t room = most_lanes / lanes;
    if (crossed && i == 0) room /= std::min<std::int64_t>(cuts_[1].extent, crossing_length);
    if (is_outer) room = std::min(room, most_rows / rows);
    const bool is_wanted = wants_second_axis && i == 1;
    const bool is_full = sides == max_sides || (lanes >= ample_lanes && !is_wanted);
    if (is_full || (is_outer && has_slabs)) room = 1;

    // Whole blocks waste no lanes, and can be written in place.
    const int whole = block_lanes / std::gcd(lanes, block_lanes);
    if (room < cut.extent && room > whole) room -= room % whole;
    cut.length = static_cast<int>(std::min(room, cut.extent));

    if (cut.length == 1) continue;
    has_slabs |= !is_outer && rows > 1;
    lanes *= cut.length;
    if (is_outer) rows *= cut.length;
    ++sides;
  }
  count_tiles();
}

void Tiling::count_tiles() {
  int lanes = 1;
  int rows = 1;
  for (const Cut& cut : std::span(cuts_).first(rank_)) {
    const bool is_outer = cut.level == Level::outer;
    (is_outer ? outer_ : inner_).tiles *= ceil_div(cut.extent, cut.length);
    lanes *= cut.length;
    if (is_outer) rows *= cut.length;
  }
  outer_.lanes = static_cast<int>(round_up(rows, block_lanes));
  inner_.lanes = static_cast<int>(round_up(lanes, block_lanes));
}

void Tiling::seek(Level level, std::int64_t index, Coordinates& origin) const {
  for (const Cut& cut : std::span(cuts_).first(rank_)) {
    if (cut.level != level) continue;
    origin[cut.axis] = 0;
    if (index == 0) continue;
    const std::int64_t pieces = ceil_div(cut.extent, cut.length);
    origin[cut.axis] = index % pieces * cut.length;
    index /= pieces;
  }
}

bool Tiling::advance(Level level, Coordinates& origin) const {
  for (const Cut& cut : std::span(cuts_).first(rank_)) {
    if (cut.level != level) continue;
    origin[cut.axis] += cut.length;
    if (origin[cut.axis] < cut.extent) return true;
    origin[cut.axis] = 0;
  }
  return false;
}

void Tiling::measure(Level level, const Coordinates& origin, Tile& tile) const {
  int rank = 0;
  RowLayout layout;
  for (const Cut& cut : std::span(cuts_).first(rank_)) {
    if (cut.level > level) continue;
    const auto length =
        static_cast<int>(std::min<std::int64_t>(cut.length, cut.extent - origin[cut.axis]));
    if (length == 1) continue;
    tile.sides[rank++] = {.axis = cut.axis, .length = length};
    if (cut.level == Level::outer) {
      layout.rows *= length;
    } else {
      (layout.rows == 1 ? layout.run : layout.slabs) *= length;
    }
  }
  tile.rank = rank;
  tile.layout = layout;
  tile.count = layout.slabs * layout.rows * layout.run;
  tile.lanes = static_cast<int>(round_up(tile.count, block_lanes));
}

}  // namespace tercet::cpu
