// The running totals of reductions.
//
// They count the turns in base 16. Level 0 takes the tiles, and whenever a level has taken 16
// terms it becomes one term of the next. So the error of a sum grows with the logarithm of its
// length, whichever way the rows lie in memory.
#include "backends/cpu/fused/frame.hpp"
#include "backends/cpu/fused/kernels.hpp"

namespace tercet::cpu {
namespace {

constexpr int base = 16;

std::byte* level_of(const Frame& frame, int reduction, int level) {
  return frame.totals + (((reduction * frame.total_levels) + level) * frame.total_bytes);
}

}  // namespace

int total_levels(std::int64_t turns) {
  int levels = 0;
  for (; turns > 0; turns /= base) ++levels;
  return levels;
}

void add_to_totals(Frame& frame, int reduction, const std::byte* lanes, RowLayout layout) {
  const Fold fold = frame.routine.reductions[reduction].fold;
  std::int64_t terms = frame.turn;
  for (int level = 0;; ++level, terms /= base) {
    std::byte* totals = level_of(frame, reduction, level);
    fold(totals, terms % base == 0, lanes, layout, frame.spares[1]);
    if (terms % base != base - 1) return;
    lanes = totals;
    layout = {.rows = layout.rows};
  }
}

void read_totals(const Frame& frame, int reduction, std::byte* destination) {
  const Fold fold = frame.routine.reductions[reduction].fold;
  const RowLayout layout{.rows = frame.tile.layout.rows};
  bool fresh = true;
  std::int64_t terms = frame.turn;
  for (int level = 0; terms > 0; ++level, terms /= base) {
    if (terms % base == 0) continue;
    fold(destination, fresh, level_of(frame, reduction, level), layout, frame.spares[1]);
    fresh = false;
  }
}

const Step* accumulate(const Step* step, Frame& frame) {
  const Register& terms = frame.argument(step, 0);
  RowLayout layout = frame.tile.layout;
  layout.looks_ahead = frame.looks_ahead && !terms.is_scalar() && terms.data != terms.room;
  add_to_totals(frame, static_cast<int>(step->immediate),
                spread(frame, terms, step->bits, frame.spares[0]), layout);
  return step + 1;
}

const Step* total(const Step* step, Frame& frame) {
  Register& result = frame.result(step);
  const auto reduction = static_cast<int>(step->immediate);
  const std::byte* totals = level_of(frame, reduction, 0);
  if (frame.tile.count > 1 || frame.turn >= base) {
    totals = result.room;
    read_totals(frame, reduction, result.write_lanes());
  }
  if (frame.tile.count > 1) return step + 1;
  // A load as wide as the store before it need not wait for the cache.
  const auto value = step->bits == 32 ? *reinterpret_cast<const std::uint32_t*>(totals)
                                      : *reinterpret_cast<const std::uint64_t*>(totals);
  set_scalar(result, value, step->bits);
  return step + 1;
}

}  // namespace tercet::cpu
