// A fused program as the CPU runs it: steps, each of which is a SIMD loop over one tile.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernel/program.hpp"

namespace tercet::cpu {

struct Chain;
struct Frame;
struct Step;

/// Does one step's work on the frame's tile, and gives the step to run next.
using Kernel = const Step* (*)(const Step* step, Frame& frame);

inline constexpr int no_register = -1;

constexpr int lane_bits(ir::Type type) { return type == ir::Type::boolean ? 1 : bit_width(type); }

/// What a step computes in each lane. A copy is a `read`.
struct Operation {
  ir::Op op;
  ir::Type type;
  ir::Type from;  ///< The type of its last argument.
};

struct Step {
  Kernel kernel = nullptr;
  int result = no_register;
  std::array<int, 3> arguments = {no_register, no_register, no_register};
  /// Which operand, table, check or reduction; or the bits of a constant, or a distance.
  std::int64_t immediate = 0;
  std::uint8_t part = 0;  ///< Of a complex operand.
  std::uint8_t bits = 0;  ///< In each lane, for the steps that move values of any type.
  /// For a load or an aim: the operand's dtype, and whether a chain can take its elements as they
  /// lie.
  std::optional<DType> operand = {};
  bool is_direct = false;
  /// For an aim: whether that chain can also start and end at any element.
  bool may_be_ragged = false;
  std::optional<Operation> operation = {};  ///< Set if the lanes of its arguments are all it needs.
};

/// The steps from `first` up to `last`.
struct Section {
  int first = 0;
  int last = 0;

  [[nodiscard]] bool empty() const { return first == last; }
  [[nodiscard]] int size() const { return last - first; }

  friend bool operator==(const Section&, const Section&) = default;
};

/// `outer` runs once for a tile of rows, and then `inner` for each tile along those rows.
struct Stage {
  Section outer;
  Section inner;
};

/// How the lanes of a tile belong to its rows: they form the array `[slabs, rows, run]`.
struct RowLayout {
  int slabs = 1;
  int rows = 1;
  int run = 1;
  /// Whether they lie in an operand that nothing else prefetches, so that a fold should.
  bool looks_ahead = false;
};

/// A fold fetches an operand so many bytes ahead, so that memory stays busy between tiles.
inline constexpr int fold_lookahead = 2048;

/// Merges the `lanes` of each row into its entry of `totals`, or replaces that if `fresh`. It may
/// use `spare`, and overrun it and `totals` by a vector.
using Fold = void (*)(std::byte* totals, bool fresh, const std::byte* lanes, RowLayout layout,
                      std::byte* spare);

struct Reduction {
  ir::Combine how = {};
  ir::Type type = {};
  Fold fold = nullptr;
};

/// The entries of an `ir::Table` as an array of their type, with zeros after it to fill two
/// vectors.
struct Constants {
  std::vector<std::byte> bytes;
  int size = 0;
};

struct Routine {
  [[nodiscard]] std::span<const Step> steps_of(Section section) const {
    return std::span(steps).subspan(section.first, section.size());
  }

  std::vector<Step> steps;
  Section uniform;
  std::vector<Stage> stages;
  /// What of some sections lies outside all regions, and so is sure to run.
  struct Effort {
    int steps = 0;
    int chains = 0;      ///< Among the steps.
    int operations = 0;  ///< The steps that there would be without chains.
  };
  Effort point_effort;  ///< Of the sections that run at every point.
  Effort row_effort;    ///< Of those that run for each row of a reduction.
  int operations = 0;   ///< The steps outside the uniform section, before any were chained.
  int expansions = 0;   ///< The steps that repeat a value of each row along it.
  /// The bits in a lane of each register: 1, 32 or 64, or 0 if it only ever holds a scalar.
  std::vector<int> registers;
  std::vector<Constants> tables;
  std::vector<std::shared_ptr<Chain>> chains;
  std::vector<Reduction> reductions;
  int kept_bytes = 0;  ///< For each point of a row, of the values that later stages use.
  bool is_staged = false;
  int tile_lanes = 0;  ///< The most with which the registers stay close to the core.
};

[[nodiscard]] Routine compile(const ir::Program& program);

/// Lets values whose lives do not overlap share a register. `loops` are the sections that repeat.
void share_registers(Routine& routine, const std::vector<Section>& loops);

}  // namespace tercet::cpu
