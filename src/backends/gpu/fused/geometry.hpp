// How the points of a fused launch are dealt out to threads.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/gpu/gpu_backend.hpp"

namespace tercet::gpu {

/// How an operand moves along the fast axis.
enum class Pace : std::uint8_t {
  still,
  unit,
  quad,      ///< Unit, and aligned so that a run is one access.
  counting,  ///< The same of a position, which has no memory.
  strided,
};

/// An input whose elements are those of `operand`, so many lines further on.
struct Kin {
  int operand = 0;
  int lines_later = 0;
};

/// A tiled group covers this many bundles along the fast axis, and the rest of its threads lie
/// along the axis before. So both directions are read in whole sectors.
inline constexpr int tile_bundles = 8;
inline constexpr int tile_lines = max_group_size / tile_bundles;

/// All that shapes a fused kernel, beside its program. It holds classes of sizes, and no size.
///
/// A thread takes a *bundle* of points at a time along the *fast* axis, which is the last inner
/// axis or the last outer one, and may take that bundle on several *lines* of an outer axis before
/// it. Coordinates are worked out once for them all, and what the lines have in common is loaded
/// and computed once. `lanes` threads share each row, and merge their results at a stage's end.
struct Geometry {
  int outer_rank = 0;
  int rank = 0;
  bool along_rows = false;  ///< The fast axis is inner.
  int width = 1;            ///< The points of a bundle: a power of two.
  /// So many points at a time are neighbours: 4, 2 if their elements take 8 bytes, or 1. These runs
  /// lie evenly apart on the axis, so that neighbouring threads reach neighbouring memory.
  int run = 1;
  int lines = 1;
  int line_axis = -1;
  bool adjacent_lines = false;  ///< Otherwise they lie evenly apart, for the same reason.
  bool tiled = false;
  int lanes = 1;
  int turns = 0;       ///< If staged, the bundles that each lane keeps in registers. Otherwise 0.
  bool split = false;  ///< Axis 0 numbers the parts that each row is cut into.
  std::vector<Pace> paces = {};            ///< By operand.
  std::vector<bool> shared_by_lines = {};  ///< By operand, if there are several lines.
  std::vector<Kin> kin = {};               ///< By operand, if a map's lines are adjacent.
  std::vector<bool> wide = {};             ///< By operand: its positions take 64 bits.

  [[nodiscard]] int fast_axis() const { return (along_rows ? rank : outer_rank) - 1; }

  /// The steps that threads take along each axis: of a bundle, of their lines, or of one point.
  [[nodiscard]] Shape steps(const Shape& extents) const;

  /// The same, but whole tiles along the axes that are tiled.
  [[nodiscard]] Shape units(const Shape& extents) const;

  [[nodiscard]] std::int64_t groups(const Shape& extents) const;

  [[nodiscard]] KernelKey key(std::uint64_t program_id) const;
};

/// `launch` lies within one window.
[[nodiscard]] Geometry choose_geometry(const Launch& launch, const Limits& limits, bool split);

/// How many parts to cut each row into, to fill the device and to keep each thread's sum short.
[[nodiscard]] std::int64_t choose_parts(const Launch& launch, const Limits& limits);

/// An outer axis of a map, other than the last, along which a large input is dense while it is
/// strided along the last; -1 if there is none. Moved next to the last, it gets a tiled kernel.
[[nodiscard]] int transposed_axis(const Launch& launch);

}  // namespace tercet::gpu
