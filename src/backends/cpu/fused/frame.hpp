// What kernels work on: one thread's registers, and its place in the domain.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/fused/routine.hpp"
#include "backends/cpu/fused/tiling.hpp"
#include "backends/primitives.hpp"

namespace tercet::cpu {

class Prefetcher;

/// The bytes of the widest vector.
inline constexpr int vector_bytes = 64;

/// A value for each lane of a tile; booleans take one bit each.
///
/// A value that is the same in all lanes is a *scalar*: a single vector, which kernels read again
/// and again. A step whose arguments are scalars gives one, so whatever a launch happens to
/// broadcast along its tiles is computed once for each tile.
struct Register {
  const std::byte* data;  ///< The lanes: in `room`, in `scalar`, or in an operand.
  std::int64_t stride;    ///< 1, or 0 for a scalar.
  std::byte* room;        ///< Where the next step writes lanes: its own room, unless it was aimed.
  std::byte* scalar;      ///< Room for a scalar. Its own room follows, and may overrun by a vector.

  [[nodiscard]] bool is_scalar() const { return stride == 0; }

  template <class T>
  [[nodiscard]] const T* as() const {
    return reinterpret_cast<const T*>(data);
  }

  /// Makes the register hold lanes that lie elsewhere.
  void refer_to(const void* lanes) {
    data = static_cast<const std::byte*>(lanes);
    stride = 1;
  }

  /// Make the register hold lanes, or a scalar, and give the place to write them.
  template <class T = std::byte>
  [[nodiscard]] T* write_lanes() {
    refer_to(room);
    return reinterpret_cast<T*>(room);
  }
  template <class T = std::byte>
  [[nodiscard]] T* write_scalar() {
    data = scalar;
    stride = 0;
    return reinterpret_cast<T*>(scalar);
  }

  [[nodiscard]] std::byte* own_room() const { return scalar + vector_bytes; }
  [[nodiscard]] bool is_aimed() const { return room != own_room(); }
  void return_to_own_room() { room = own_room(); }
};

struct Frame {
  Frame(const Routine& compiled, const Launch& launched) : routine(compiled), launch(launched) {}

  [[nodiscard]] Register& result(const Step* step) const { return registers[step->result]; }
  [[nodiscard]] Register& argument(const Step* step, int index) const {
    return registers[step->arguments[index]];
  }

  /// The tile's place in the step's operand, whose elements count as `parts` numbers each.
  [[nodiscard]] Patch patch(const Step* step, int parts = 1) const {
    Patch patch = patch_of(launch.operands[step->immediate], tile, origin, parts);
    patch.offset += step->part;
    return patch;
  }

  [[nodiscard]] const Buffer& buffer(const Step* step) const {
    return *launch.operands[step->immediate].buffer;
  }

  /// The step's kept value for this turn; its `immediate` counts the bytes of those before it.
  [[nodiscard]] std::byte* kept_lanes(const Step* step) const {
    return kept + (((turn * routine.kept_bytes) + step->immediate) * capacity);
  }

  const Routine& routine;
  const Launch& launch;
  Register* registers = nullptr;
  Tile tile;
  std::int64_t turn = 0;     ///< How many inner tiles of these rows the stage has finished.
  bool streams = false;      ///< Whether outputs are written past the caches.
  bool looks_ahead = false;  ///< Whether reductions prefetch the inputs that they read in place.
  Prefetcher* prefetcher = nullptr;  ///< Set if steps and chains are to advance it.

  int capacity = 0;                       ///< The lanes that a register has room for.
  std::array<std::byte*, 2> spares = {};  ///< Each is room for 64-bit lanes, during one step.
  std::byte* kept = nullptr;

  /// For each reduction, `total_levels` arrays of `total_bytes`: see `totals.cpp`.
  std::byte* totals = nullptr;
  int total_levels = 0;
  std::int64_t total_bytes = 0;

  Coordinates origin;
};

}  // namespace tercet::cpu
