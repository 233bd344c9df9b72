#include "backends/cpu/fused/interpreter.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

#include "backends/cpu/fused/frame.hpp"
#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/fused/lines.hpp"
#include "backends/cpu/fused/pairs.hpp"
#include "backends/cpu/fused/prefetcher.hpp"
#include "backends/cpu/memory.hpp"
#include "core/integers.hpp"
#include "core/threads.hpp"

namespace tercet::cpu {
namespace {

using ir::Level;

/// The room for `lanes` of `bits`, and for a vector that overruns them.
std::int64_t room_bytes(int lanes, int bits) {
  return bits == 0 ? 0 : round_up(std::int64_t{lanes} / 8 * bits, vector_bytes) + vector_bytes;
}

/// What the threads of one launch share.
struct Plan {
  Plan(const Routine& compiled, const Launch& launched)
      : routine(compiled),
        launch(launched),
        tiling(compiled, launched),
        streams(has_large_outputs()),
        looks_ahead(reduces_large_inputs()) {}

  /// The work of one tile, as the thread pool counts it.
  [[nodiscard]] std::int64_t tile_work() const {
    return tiling.lanes(Level::inner) * (routine.operations + (4 * std::ssize(launch.operands)));
  }

  /// The bytes that hold one reduction's totals for a tile of rows.
  [[nodiscard]] std::int64_t total_bytes() const {
    return room_bytes(tiling.lanes(Level::outer), 64);
  }

  /// Of the operands with this role that change from point to point.
  [[nodiscard]] std::int64_t swept_bytes(ir::Role role) const {
    const std::int64_t points = launch.extents.product();
    const Level swept = routine.reductions.empty() ? Level::outer : Level::inner;
    std::int64_t bytes = 0;
    for (std::size_t index = 0; index < launch.operands.size(); ++index) {
      const ir::Operand& operand = launch.program->operands[index];
      if (operand.role == role && operand.level == swept && !operand.in_place)
        bytes += std::min(points * itemsize(operand.dtype), launch.operands[index].buffer->bytes);
    }
    return bytes;
  }

  [[nodiscard]] bool has_large_outputs() const {
    const std::int64_t written = swept_bytes(ir::Role::output);
    // Smaller results are pushed out of the caches too, if much more passes through them.
    return written >= streamed_bytes ||
           (2 * written >= streamed_bytes && swept_bytes(ir::Role::input) >= 2 * streamed_bytes);
  }

  [[nodiscard]] bool reduces_large_inputs() const {
    constexpr std::int64_t beyond_a_cores_cache = 2 << 20;
    return !routine.reductions.empty() && !routine.is_staged &&
           swept_bytes(ir::Role::input) >= beyond_a_cores_cache;
  }

  const Routine& routine;
  const Launch& launch;
  Tiling tiling;
  bool streams;
  bool looks_ahead;
};

/// Runs tiles on one thread.
class Worker {
 public:
  explicit Worker(const Plan& plan)
      : plan_(plan),
        frame_(plan.routine, plan.launch),
        scratch_(lay_out(nullptr)),
        prefetcher_(plan.launch, plan.streams),
        prefetches_tiles_(prefetcher_.has_work() && !plan.routine.is_staged &&
                          !plan.routine.reductions.empty()) {
    lay_out(scratch_.data());
    frame_.streams = plan.streams;
    frame_.looks_ahead = plan.looks_ahead;
    std::fill_n(frame_.origin.begin(), plan.launch.extents.size(), 0);
    run(plan.routine.uniform);
    if (prefetcher_.has_work()) frame_.prefetcher = &prefetcher_;
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (frame_.streams) hwy::FlushStream();
  }

  /// Runs the whole program for some tiles of rows.
  void run_rows(Range tiles) {
    const Range whole_row{.last = plan_.tiling.tiles(Level::inner)};
    plan_.tiling.seek(Level::outer, tiles.first, frame_.origin);
    for (std::int64_t tile = tiles.first; tile < tiles.last; ++tile) {
      if (prefetcher_.has_work() && !prefetches_tiles_) prefetch_next_rows();
      for (const Stage& stage : plan_.routine.stages) {
        run_outer(stage.outer);
        if (!stage.inner.empty()) run_inner(stage.inner, whole_row);
      }
      plan_.tiling.advance(Level::outer, frame_.origin);
    }
  }

  /// Runs the first stage for a part of the rows of `tile`, and writes each reduction's `totals`.
  void run_part(std::int64_t tile, Range part, std::byte* totals) {
    plan_.tiling.seek(Level::outer, tile, frame_.origin);
    run_outer(plan_.routine.stages[0].outer);
    run_inner(plan_.routine.stages[0].inner, part);
    for (int reduction = 0; reduction < std::ssize(plan_.routine.reductions); ++reduction) {
      read_totals(frame_, reduction, totals + (reduction * frame_.total_bytes));
    }
  }

  /// Finishes the rows of `tile` from the `totals` of their parts.
  void join_parts(std::int64_t tile, std::int64_t parts, const std::byte* totals) {
    plan_.tiling.seek(Level::outer, tile, frame_.origin);
    plan_.tiling.measure(Level::outer, frame_.origin, frame_.tile);
    run(plan_.routine.stages[0].outer);
    for (frame_.turn = 0; frame_.turn < parts; ++frame_.turn) {
      for (int reduction = 0; reduction < std::ssize(plan_.routine.reductions); ++reduction) {
        add_to_totals(frame_, reduction, totals, frame_.tile.layout);
        totals += frame_.total_bytes;
      }
    }
    run_outer(plan_.routine.stages[1].outer);
  }

 private:
  /// Divides `memory` among the parts of the frame, unless it is null, and gives the bytes needed.
  std::int64_t lay_out(std::byte* memory) {
    const Routine& routine = plan_.routine;
    const std::int64_t turns = plan_.tiling.tiles(Level::inner);
    std::int64_t used = 0;
    const auto take = [&](std::int64_t bytes) {
      used += bytes;
      return memory == nullptr ? nullptr : memory + (used - bytes);
    };
    frame_.capacity = plan_.tiling.lanes(Level::inner);
    frame_.total_levels = total_levels(turns);
    frame_.total_bytes = plan_.total_bytes();

    const std::int64_t registers = std::ssize(routine.registers);
    frame_.registers = reinterpret_cast<Register*>(
        take(round_up(registers * std::int64_t{sizeof(Register)}, vector_bytes)));
    for (std::int64_t index = 0; index < registers; ++index) {
      std::byte* own = take(vector_bytes + room_bytes(frame_.capacity, routine.registers[index]));
      if (memory == nullptr) continue;
      frame_.registers[index].scalar = own;
      frame_.registers[index].return_to_own_room();
    }
    for (std::byte*& spare : frame_.spares) spare = take(room_bytes(frame_.capacity, 64));
    frame_.totals = take(std::ssize(routine.reductions) * frame_.total_levels * frame_.total_bytes);
    frame_.kept = take(turns * routine.kept_bytes * frame_.capacity);
    return used;
  }

  void run(Section section) {
    const Step* steps = plan_.routine.steps.data();
    const Step* step = steps + section.first;
    const Step* const last = steps + section.last;
    if (frame_.prefetcher == nullptr) {
      while (step != last) step = step->kernel(step, frame_);
      return;
    }
    // Most steps are too quick to repay a call each.
    constexpr int stride = 4;
    for (int done = 0; step != last; ++done) {
      if (done % stride == 0) prefetcher_.advance(std::min(stride, static_cast<int>(last - step)));
      step = step->kernel(step, frame_);
    }
  }

  [[nodiscard]] Coordinates copy_of_origin() const {
    Coordinates origin;
    std::copy_n(frame_.origin.begin(), plan_.launch.extents.size(), origin.begin());
    return origin;
  }

  /// Lists the lines of a tile, and gives how often one like it advances the prefetcher.
  std::int64_t aim_prefetcher(const Coordinates& origin) {
    Tile tile;
    plan_.tiling.measure(Level::inner, origin, tile);
    const auto [steps, chains, operations] = plan_.routine.point_effort;
    prefetcher_.aim(tile, origin, operations);
    return steps + (chains * (tile.lanes / block_lanes));
  }

  void prefetch_next_tile() {
    Coordinates origin = copy_of_origin();
    if (!plan_.tiling.advance(Level::inner, origin)) plan_.tiling.advance(Level::outer, origin);
    prefetcher_.clear();
    prefetcher_.pace(aim_prefetcher(origin));
  }

  /// Only the first stage reads from memory, so the fetching is spread over all of them.
  void prefetch_next_rows() {
    Coordinates origin = copy_of_origin();
    plan_.tiling.advance(Level::outer, origin);
    prefetcher_.clear();
    std::int64_t turns = plan_.routine.row_effort.steps;
    for (bool more = true; more; more = plan_.tiling.advance(Level::inner, origin)) {
      turns += aim_prefetcher(origin);
    }
    prefetcher_.pace(turns);
  }

  void run_outer(Section section) {
    if (section.empty()) return;
    plan_.tiling.measure(Level::outer, frame_.origin, frame_.tile);
    const std::optional<LineAxes>& axes = plan_.tiling.line_axes();
    run(axes && plan_.routine.reductions.empty() ? map_lines(frame_, *axes) : section);
  }

  void run_inner(Section section, Range tiles) {
    plan_.tiling.seek(Level::inner, tiles.first, frame_.origin);
    for (frame_.turn = 0; frame_.turn < tiles.size(); ++frame_.turn) {
      plan_.tiling.measure(Level::inner, frame_.origin, frame_.tile);
      if (prefetches_tiles_) prefetch_next_tile();
      const std::optional<LineAxes>& axes = plan_.tiling.line_axes();
      axes ? fold_pairs(frame_, *axes) : run(section);
      plan_.tiling.advance(Level::inner, frame_.origin);
    }
  }

  const Plan& plan_;
  Frame frame_;
  Scratch scratch_;
  Prefetcher prefetcher_;
  bool prefetches_tiles_;  ///< Rather than whole rows, which a plain reduction may have too long.
};

/// Into how many parts to cut each row, so that a few long ones can occupy many threads.
std::int64_t parts_per_row(const Plan& plan) {
  if (plan.routine.reductions.empty() || plan.routine.is_staged) return 1;
  // A part's totals may be as large as a tile, and should be few beside its input.
  constexpr std::int64_t least_turns = 16;
  const std::int64_t rows = plan.tiling.tiles(Level::outer);
  const std::int64_t groups = plan.tiling.tiles(Level::inner) / least_turns;
  const std::int64_t tasks = fixed_task_count(rows * groups, least_turns * plan.tile_work());
  return std::max<std::int64_t>(tasks / rows, 1);
}

void interpret_in_parts(const Plan& plan, std::int64_t parts) {
  const std::int64_t rows = plan.tiling.tiles(Level::outer);
  const std::int64_t turns = plan.tiling.tiles(Level::inner);
  const std::int64_t part_bytes = std::ssize(plan.routine.reductions) * plan.total_bytes();
  const Scratch totals(rows * parts * part_bytes);
  run_tasks(rows * parts, [&](std::int64_t task) {
    Worker(plan).run_part(task / parts, share(turns, parts, task % parts),
                          totals.data() + (task * part_bytes));
  });
  parallel_for(rows, parts * part_bytes, [&](Range tiles) {
    Worker worker(plan);
    for (std::int64_t tile = tiles.first; tile < tiles.last; ++tile) {
      worker.join_parts(tile, parts, totals.data() + (tile * parts * part_bytes));
    }
  });
}

}  // namespace

void interpret(const Routine& routine, const Launch& launch) {
  const Plan plan(routine, launch);
  const std::int64_t parts = parts_per_row(plan);
  if (parts > 1) {
    interpret_in_parts(plan, parts);
    return;
  }
  parallel_for(plan.tiling.tiles(Level::outer), plan.tiling.tiles(Level::inner) * plan.tile_work(),
               [&](Range tiles) { Worker(plan).run_rows(tiles); });
}

}  // namespace tercet::cpu
