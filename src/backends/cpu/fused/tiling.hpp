// Cutting a launch's domain into tiles.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "backends/cpu/fused/routine.hpp"
#include "backends/primitives.hpp"

namespace tercet::cpu {

/// Kernels work on whole blocks of this many lanes: one word of booleans.
inline constexpr int block_lanes = 64;

/// The most axes that a tile extends along.
inline constexpr int max_sides = 8;

/// A box of the domain. Its points are the lanes, and its first side is the one that varies
/// fastest.
struct Tile {
  struct Side {
    int axis;
    int length;
  };

  std::array<Side, max_sides> sides;
  int rank = 0;
  int count = 1;            ///< Of its points.
  int lanes = block_lanes;  ///< `count`, rounded up to whole blocks. The rest hold anything.
  RowLayout layout;
};

/// Where the lanes of a tile lie in an array: in runs of `lengths[0]`, which form planes of
/// `lengths[1]` runs, and so on. Sides that the array does not tell apart are merged.
struct Patch {
  explicit Patch(std::int64_t first) : offset(first) {
    lengths[0] = lengths[1] = 1;
    strides[0] = strides[1] = 0;
  }

  void extend(int length, std::int64_t stride) {
    if (rank > 0 && stride == strides[rank - 1] * lengths[rank - 1]) {
      lengths[rank - 1] *= length;
    } else {
      lengths[rank] = length;
      strides[rank++] = stride;
    }
  }

  [[nodiscard]] bool is_one_element() const { return rank <= 1 && strides[0] == 0; }
  [[nodiscard]] bool is_contiguous() const { return rank == 1 && strides[0] == 1; }
  [[nodiscard]] int plane_lanes() const { return lengths[0] * lengths[1]; }

  /// The position of the first lane of plane `index`.
  [[nodiscard]] std::int64_t plane(int index) const {
    std::int64_t position = offset;
    for (int side = 2; index > 0; ++side) {
      position += (index % lengths[side]) * strides[side];
      index /= lengths[side];
    }
    return position;
  }

  [[nodiscard]] Reach reach() const {
    Reach reach{.low = offset, .high = offset};
    for (int side = 0; side < rank; ++side) {
      (strides[side] < 0 ? reach.low : reach.high) += strides[side] * (lengths[side] - 1);
    }
    return reach;
  }

  std::int64_t offset;
  int rank = 0;
  std::array<int, max_sides> lengths;
  std::array<std::int64_t, max_sides> strides;
};

/// The two axes of a tile that is worked on line by line.
struct LineAxes {
  int along;
  int across;
};

/// A point of the domain.
using Coordinates = std::array<std::int64_t, max_rank>;

/// Where the `tile` at `origin` lies in an operand whose elements count as `parts` numbers each.
inline Patch patch_of(const Access& access, const Tile& tile, const Coordinates& origin,
                      int parts = 1) {
  const std::int64_t* strides = access.strides.begin();
  std::int64_t offset = access.offset;
  for (int axis = 0; axis < access.strides.size(); ++axis) offset += origin[axis] * strides[axis];
  Patch patch(offset * parts);
  for (int side = 0; side < tile.rank; ++side) {
    patch.extend(tile.sides[side].length, strides[tile.sides[side].axis] * parts);
  }
  return patch;
}

/// Tiles follow the operands' order in memory, and depend on nothing but the program, the extents
/// and the strides. Those of level `outer` cover the rows; for each of them, those of level `inner`
/// cover the points of these rows.
class Tiling {
 public:
  Tiling(const Routine& routine, const Launch& launch);

  /// The lanes of the largest tile of `level`, in whole blocks.
  [[nodiscard]] int lanes(ir::Level level) const { return totals(level).lanes; }
  [[nodiscard]] std::int64_t tiles(ir::Level level) const { return totals(level).tiles; }

  /// Set if the tiles are for `map_lines`, or the inner ones of a reduction for `fold_pairs`.
  [[nodiscard]] const std::optional<LineAxes>& line_axes() const { return line_axes_; }

  /// Moves the coordinates of `level` to its tile number `index`.
  void seek(ir::Level level, std::int64_t index, Coordinates& origin) const;
  /// Moves them on to the next tile; or from the last to the first, and then gives false.
  bool advance(ir::Level level, Coordinates& origin) const;

  /// Makes `tile` the one of `level` that starts at `origin`.
  void measure(ir::Level level, const Coordinates& origin, Tile& tile) const;

 private:
  /// An axis, and the length that tiles have along it.
  struct Cut {
    std::int64_t extent;
    int axis;
    int length;
    ir::Level level;
  };
  struct Totals {
    std::int64_t tiles = 1;
    int lanes = 1;
  };

  [[nodiscard]] const Totals& totals(ir::Level level) const {
    return level == ir::Level::inner ? inner_ : outer_;
  }
  void cut_into_lines(std::int64_t most_length, std::int64_t most_lines);
  void order_axes(const Launch& launch);
  [[nodiscard]] bool promote_crossing_axis(const Launch& launch);
  void choose_lengths(int most_lanes, std::int64_t most_rows, bool crossed, bool wants_second_axis);
  /// Sets the totals, once the cuts have their lengths.
  void count_tiles();

  std::array<Cut, max_rank> cuts_;  ///< From the fastest axis to the slowest.
  int rank_;
  std::optional<LineAxes> line_axes_;
  Totals outer_;
  Totals inner_;
};

}  // namespace tercet::cpu
