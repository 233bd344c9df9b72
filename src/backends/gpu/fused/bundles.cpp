#include "backends/gpu/fused/bundles.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/integers.hpp"

namespace tercet::gpu {
namespace {

using ir::Role;

/// Below this many points, or above this many instructions, bundles would only slow the compiler.
constexpr std::int64_t least_bundled_points = 4096;
constexpr std::size_t most_bundled_instructions = 600;
/// A thread takes more than four points only while its code stays within this many instructions.
constexpr std::int64_t most_repeated_instructions = 1280;
constexpr std::int64_t most_points_of_a_thread = 16;

/// Each thread needs this many bytes of an operand on the way, to keep the memory busy. One that
/// has this many instructions to run for each point needs twice that, since it loads less often.
constexpr int bytes_in_flight = 16;
constexpr std::int64_t many_instructions = 96;

/// An axis or a row up to this long is short: one bundle of each of its threads covers it.
constexpr std::int64_t short_length = 4 * coalescing_threads;
/// From this many points on, quads gain more than a second launch costs.
constexpr std::int64_t least_points_for_two_launches = std::int64_t{1} << 21;

Pace pace_of(const ir::Operand& operand, const Access& access, int fast_axis) {
  const std::int64_t stride = access.strides[fast_axis];
  if (stride != 1) return stride == 0 ? Pace::still : Pace::strided;
  if (operand.role == Role::indexed || is_complex(operand.dtype)) return Pace::strided;
  const auto misaligned =
      std::ranges::count_if(access.strides, [](std::int64_t step) { return step % 4 != 0; });
  const bool is_aligned = misaligned == 1 && access.offset % 4 == 0;
  if (operand.role == Role::position) return is_aligned ? Pace::counting : Pace::strided;
  // A quad of 64-bit numbers would be stored in two halves, which fill only half of each sector.
  if (operand.role == Role::output && itemsize(operand.dtype) == 8) return Pace::unit;
  return is_aligned && is_vector_aligned(access.buffer) ? Pace::quad : Pace::unit;
}

bool all_in_quads(const std::vector<Pace>& paces) {
  const auto has = [&](Pace pace) { return std::ranges::count(paces, pace) > 0; };
  return !has(Pace::unit) && (has(Pace::quad) || (has(Pace::counting) && !has(Pace::strided)));
}

bool is_counting(const std::vector<Pace>& paces) {
  return std::ranges::count(paces, Pace::counting) > 0;
}

std::vector<Pace> paces_along(const Launch& launch, int fast_axis) {
  std::vector<Pace> paces;
  paces.reserve(launch.operands.size());
  for (std::size_t id = 0; id < launch.operands.size(); ++id)
    paces.push_back(pace_of(launch.program->operands[id], launch.operands[id], fast_axis));

  return paces;
}

/// Takes a map in runs of two, if all that moves along its last axis is aligned 8-byte elements.
bool try_pairs(Geometry& geometry, const Launch& launch) {
  std::vector<Pace> paces = geometry.paces;
  for (std::size_t id = 0; id < paces.size(); ++id) {
    const ir::Operand& operand = launch.program->operands[id];
    const Access& access = launch.operands[id];
    if (paces[id] == Pace::still || operand.role == Role::position) continue;
    const auto is_odd = [](std::int64_t number) { return number % 2 != 0; };
    if (operand.role == Role::indexed || itemsize(operand.dtype) != 8 ||
        access.strides.back() != 1 || std::ranges::count_if(access.strides, is_odd) > 1 ||
        is_odd(access.offset) || is_odd(launch.extents.back()) || !is_vector_aligned(access.buffer))
      return false;
    paces[id] = Pace::quad;
  }
  geometry.paces = std::move(paces);
  geometry.run = 2;
  return true;
}

bool is_worth_bundling(const Launch& launch) {
  return launch.extents.product() > least_bundled_points &&
         launch.program->code.size() <= most_bundled_instructions;
}

/// The most points that a thread can take at once, before its code gets long or threads too few.
std::int64_t room_for_points(const Geometry& geometry, const Launch& launch, const Limits& limits) {
  if (!is_worth_bundling(launch) || launch.program->uses(ir::Op::begin_loop)) return 1;
  const std::int64_t threads = std::int64_t{limits.resident_groups} * max_group_size;
  // Neighbours that count together share a good part of their code, such as a block of random
  // words.
  const std::int64_t room =
      most_repeated_instructions * (geometry.run > 1 && is_counting(geometry.paces) ? 2 : 1);
  const std::int64_t most =
      std::min(room / std::ssize(launch.program->code), launch.extents.product() / threads);
  return std::clamp<std::int64_t>(most, 4, most_points_of_a_thread);
}

/// The bytes of the widest operand that moves along the fast axis.
int widest_element(const Geometry& geometry, const ir::Program& program) {
  int widest = 1;
  for (std::size_t id = 0; id < program.operands.size(); ++id) {
    if (geometry.paces[id] != Pace::still && program.operands[id].role != Role::position)
      widest = std::max(widest, itemsize(program.operands[id].dtype));
  }
  return widest;
}

/// The points that a thread of a map should take along the fast axis.
int wanted_width(const Geometry& geometry, const ir::Program& program) {
  const bool is_long = std::ssize(program.code) >= many_instructions;
  // Two pairs through a long program would take so many registers that too few threads fit.
  if (is_long && geometry.run == 2 && !is_counting(geometry.paces)) return 2;
  // A load at a loaded index waits for memory twice.
  const int least = program.uses(ir::Op::input_at) ? 8 : 4;
  return std::max((is_long ? 2 : 1) * bytes_in_flight / widest_element(geometry, program), least);
}

/// The last outer axis before the fast one that has four lines or more; -1 if there is none.
int find_line_axis(const Geometry& geometry, const Launch& launch) {
  int axis = geometry.outer_rank - (geometry.along_rows ? 1 : 2);
  while (axis >= 0 && launch.extents[axis] < 4) --axis;
  return geometry.split && axis == 0 ? -1 : axis;
}

/// Gives each thread up to `most` lines, unless that leaves more than an eighth of them idle.
void take_lines(Geometry& geometry, const Launch& launch, int axis, std::int64_t most) {
  const std::int64_t extent = launch.extents[axis];
  int lines = 1;
  while (2 * lines <= most && 8 * round_up(extent, 2 * lines) <= 9 * extent) lines *= 2;
  if (lines == 1) return;
  const Shape steps = geometry.steps(launch.extents);
  geometry.adjacent_lines =
      steps.slice(axis + 1, geometry.fast_axis() + 1).product() >= coalescing_threads;
  geometry.lines = lines;
  geometry.line_axis = axis;
}

/// Whether an input that varies within a bundle or a row is the same all along `axis`.
bool repeats_loads(const Geometry& geometry, const Launch& launch, int axis) {
  for (std::size_t id = 0; id < launch.operands.size(); ++id) {
    const ir::Operand& operand = launch.program->operands[id];
    const bool varies = geometry.rank > geometry.outer_rank ? operand.level == ir::Level::inner
                                                            : geometry.paces[id] != Pace::still;
    if (operand.role == Role::input && varies && launch.operands[id].strides[axis] == 0)
      return true;
  }
  return false;
}

bool has_still_input(const Geometry& geometry, const Launch& launch) {
  for (std::size_t id = 0; id < launch.operands.size(); ++id) {
    const ir::Operand& operand = launch.program->operands[id];
    if (operand.role == Role::input && operand.level != ir::Level::uniform &&
        geometry.paces[id] == Pace::still)
      return true;
  }
  return false;
}

/// The first input that has the elements of input `id` a few lines earlier or later along `axis`,
/// as in a stencil; that is `id` itself if there is no other.
Kin find_kin(const Launch& launch, int id, int axis) {
  const auto& operands = launch.program->operands;
  const Access& own = launch.operands[id];
  const std::int64_t stride = own.strides[axis];
  for (int other = 0; other < id && operands[id].role == Role::input && stride != 0; ++other) {
    const Access& theirs = launch.operands[other];
    const std::int64_t gap = own.offset - theirs.offset;
    if (operands[other].role == Role::input && own.buffer != nullptr &&
        theirs.buffer == own.buffer && operands[other].dtype == operands[id].dtype &&
        theirs.strides == own.strides && gap % stride == 0 && std::abs(gap / stride) <= 4)
      return {.operand = other, .lines_later = static_cast<int>(gap / stride)};
  }
  return {.operand = id};
}

bool is_stencil(const Launch& launch, int axis) {
  for (int id = 0; std::cmp_less(id, launch.operands.size()); ++id) {
    if (find_kin(launch, id, axis).operand != id) return true;
  }
  return false;
}

void widen_map(Geometry& geometry, const Launch& launch, std::int64_t most) {
  const std::int64_t extent = launch.extents.back();
  const int axis = find_line_axis(geometry, launch);
  const bool stencil = axis >= 0 && is_stencil(launch, axis);
  if (axis >= 0 && geometry.run == 1 && (extent < short_length || stencil)) {
    // Single points keep neighbouring threads on neighbouring memory, and leave room for lines.
    Geometry narrow = geometry;
    narrow.width = 1;
    take_lines(narrow, launch, axis, std::min<std::int64_t>(most, stencil ? 8 : 4));
    if (narrow.lines >= 4) {
      geometry = std::move(narrow);
      return;
    }
  }
  const int wanted = wanted_width(geometry, *launch.program);
  geometry.width = std::min(geometry.width, wanted);
  while (geometry.width < wanted && 2 * geometry.width <= most &&
         extent >= 2 * geometry.width * coalescing_threads) {
    geometry.width *= 2;
  }
  // A map that loads little spends its time on coordinates, or waits on too few bytes.
  if (axis >= 0 &&
      (stencil || has_still_input(geometry, launch) || repeats_loads(geometry, launch, axis)))
    take_lines(geometry, launch, axis, most / geometry.width);
}

void widen_rows(Geometry& geometry, const Launch& launch, std::int64_t most) {
  const int axis = find_line_axis(geometry, launch);
  if (axis < 0) return;
  const std::int64_t bundles = most / geometry.width;
  if (geometry.along_rows && launch.row_length() <= short_length) {
    take_lines(geometry, launch, axis, std::min<std::int64_t>(bundles, 2));
  } else if (!launch.program->is_staged() && repeats_loads(geometry, launch, axis)) {
    take_lines(geometry, launch, axis, bundles);
  }
}

}  // namespace

void choose_bundles(Geometry& geometry, const Launch& launch, const Limits& limits) {
  const bool bundled = is_worth_bundling(launch);
  geometry.width = bundled ? 4 : 1;
  geometry.paces = paces_along(launch, geometry.fast_axis());
  const bool is_map = geometry.rank == geometry.outer_rank;
  if (bundled && launch.extents[geometry.fast_axis()] % 4 == 0 && all_in_quads(geometry.paces)) {
    geometry.run = 4;
  } else if (!bundled || !is_map || geometry.tiled || !try_pairs(geometry, launch)) {
    std::ranges::replace(geometry.paces, Pace::quad, Pace::unit);
  }

  if (!is_map) {
    widen_rows(geometry, launch, room_for_points(geometry, launch, limits));
  } else if (!geometry.tiled) {
    widen_map(geometry, launch, room_for_points(geometry, launch, limits));
  }
  if (geometry.lines == 1) return;
  for (int id = 0; std::cmp_less(id, launch.operands.size()); ++id) {
    geometry.shared_by_lines.push_back(launch.operands[id].strides[geometry.line_axis] == 0);
    if (is_map && geometry.adjacent_lines)
      geometry.kin.push_back(find_kin(launch, id, geometry.line_axis));
  }
}

std::int64_t ragged_end(const Launch& launch) {
  const int last = launch.extents.size() - 1;
  const bool gains = launch.outer_rank > last && is_worth_bundling(launch) &&
                     launch.extents.product() >= least_points_for_two_launches &&
                     launch.extents[last] > short_length;
  return gains && all_in_quads(paces_along(launch, last)) ? launch.extents[last] % 4 : 0;
}

}  // namespace tercet::gpu
