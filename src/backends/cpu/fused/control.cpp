// The kernels that need no SIMD of their own.
#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/fused/chain.hpp"
#include "backends/cpu/fused/frame.hpp"
#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/primitives.hpp"

namespace tercet::cpu {
namespace {

std::size_t tile_bytes(const Frame& frame, int bits) {
  return static_cast<std::size_t>(frame.tile.lanes) / 8 * bits;
}

}  // namespace

void set_scalar(Register& result, std::uint64_t value, int bits) {
  std::fill_n(result.write_scalar<std::uint64_t>(), vector_bytes / 8, repeated(value, bits));
}

void copy_register(Register& result, const Register& source, int bits, const Frame& frame) {
  const std::byte* from = source.data;
  const std::size_t bytes = source.is_scalar() ? vector_bytes : tile_bytes(frame, bits);
  std::byte* to = source.is_scalar() ? result.write_scalar() : result.write_lanes();
  if (to != from) std::memcpy(to, from, bytes);
}

const std::byte* spread(const Frame& frame, const Register& value, int bits, std::byte* spare) {
  if (!value.is_scalar()) return value.data;
  std::uint64_t word = 0;
  std::memcpy(&word, value.data, sizeof(word));
  std::fill_n(reinterpret_cast<std::uint64_t*>(spare), tile_bytes(frame, bits) / 8, word);
  return spare;
}

int find_lane(const Frame& frame, const Register& condition, bool wanted) {
  const int count = frame.tile.count;
  const int searched = condition.is_scalar() ? 1 : count;
  const auto* words = condition.as<std::uint64_t>();
  for (int lane = 0; lane < searched; lane += block_lanes, ++words) {
    const std::uint64_t found = wanted ? *words : ~*words;
    if (found != 0) return std::min(lane + std::countr_zero(found), count);
  }
  return count;
}

const Step* constant(const Step* step, Frame& frame) {
  set_scalar(frame.result(step), step->immediate, step->bits);
  return step + 1;
}

const Step* argument(const Step* step, Frame& frame) {
  set_scalar(frame.result(step), frame.launch.arguments[step->immediate], step->bits);
  return step + 1;
}

const Step* copy(const Step* step, Frame& frame) {
  copy_register(frame.result(step), frame.argument(step, 0), step->bits, frame);
  return step + 1;
}

const Step* jump(const Step* step, Frame& /*frame*/) { return step + step->immediate; }

const Step* jump_if_none(const Step* step, Frame& frame) {
  const bool none = find_lane(frame, frame.argument(step, 0), true) == frame.tile.count;
  return step + (none ? step->immediate : 1);
}

const Step* check(const Step* step, Frame& frame) {
  const int lane = find_lane(frame, frame.argument(step, 0), false);
  if (lane < frame.tile.count) {
    const Register& indices = frame.argument(step, 1);
    const std::int64_t place = lane * indices.stride;
    report_failure(
        *frame.launch.status, static_cast<std::uint32_t>(step->immediate),
        step->bits == 32 ? indices.as<std::int32_t>()[place] : indices.as<std::int64_t>()[place]);
  }
  return step + 1;
}

const Step* aim_at_output(const Step* step, Frame& frame) {
  const int size = itemsize(frame.launch.program->operands[step->immediate].dtype);
  const bool needs_chain = frame.streams || size < 4;
  const bool may_be_ragged = step->may_be_ragged && frame.tile.count >= least_ragged_lanes;
  if (needs_chain && !step->is_direct) return step + 1;
  if (!may_be_ragged && frame.tile.count != frame.tile.lanes) return step + 1;
  const Patch patch = frame.patch(step);
  std::byte* first = static_cast<std::byte*>(frame.buffer(step).handle) + (patch.offset * size);
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  const bool is_aligned = address % (may_be_ragged ? size : vector_bytes) == 0;
  if (patch.is_contiguous() && (is_aligned || !frame.streams)) frame.result(step).room = first;
  return step + 1;
}

const Step* aim_at_kept(const Step* step, Frame& frame) {
  frame.result(step).room = frame.kept_lanes(step);
  return step + 1;
}

const Step* keep(const Step* step, Frame& frame) {
  Register& value = frame.argument(step, 0);
  std::byte* kept = frame.kept_lanes(step);
  const std::byte* lanes = spread(frame, value, step->bits, kept);
  if (lanes != kept) std::memcpy(kept, lanes, tile_bytes(frame, step->bits));
  value.return_to_own_room();
  return step + 1;
}

const Step* recall(const Step* step, Frame& frame) {
  frame.result(step).refer_to(frame.kept_lanes(step));
  return step + 1;
}

}  // namespace tercet::cpu
