// Chains: runs of arithmetic steps that are one loop of machine code.
//
// A step of the interpreter stores every lane of its result, and leaves the divider idle while it
// multiplies. A chain keeps its intermediate values in vector registers, and gives the same
// lanes. Only AVX2 and AVX-512 have chains, and only where the system lets a process add to its
// code.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cpu/fused/routine.hpp"

namespace tercet::cpu {

/// One instruction of a chain, whose arguments are earlier links. It is one that `is_linkable`, or:
///
/// - `argument` or `output`, of the chain's input or output `immediate`;
/// - `constant`, whose every 64 bits are `immediate`.
///
/// For `minimum` and `maximum`, an `immediate` of 1 says that the first argument is no NaN.
struct Link {
  Operation operation;
  std::array<int, 3> arguments = {-1, -1, -1};
  std::uint64_t immediate = 0;
  const Constants* table = nullptr;  ///< For `lookup`.
};

/// What a chain's code depends on that only a tile tells.
struct ChainPattern {
  std::uint64_t lanes = 0;  ///< A bit for each input, which is set unless it is a scalar.
  /// A bit for each port, which is set if it is the elements of its `operand`. Narrow ones are
  /// widened or narrowed on the way; wide ones are only direct if they are streamed.
  std::uint64_t direct_inputs = 0;
  std::uint64_t direct_outputs = 0;
  bool streams = false;  ///< Whether direct outputs are written past the caches.
  bool folds = false;    ///< Whether the chain's `terms` are merged as they are computed.
  /// Whether it prefetches its inputs, as a plain reduction outruns the hardware's prefetching.
  bool looks_ahead = false;

  [[nodiscard]] ChainPattern folding() const {
    ChainPattern pattern = *this;
    pattern.folds = true;
    return pattern;
  }

  friend bool operator==(const ChainPattern&, const ChainPattern&) = default;
};

/// From this many lanes on, it pays to compute their ragged ends twice rather than copy them all.
inline constexpr int least_ragged_lanes = 384;

inline constexpr int max_chain_inputs = 64;
inline constexpr int max_chain_steps = 512;
inline constexpr int max_chain_terms = 4;

struct Chain {
  /// A register that the chain reads or writes.
  struct Port {
    int index = no_register;
    int bits = 0;
    /// The dtype of the operand that it comes from or goes to, if no other step sees its lanes.
    std::optional<DType> operand = {};
  };
  /// An output that a reduction takes. Along a long row the chain merges it in registers, in place
  /// of the `accumulate` step; these steps follow the chain's.
  struct Terms {
    int output = 0;
    int reduction = 0;
    ir::Combine how = {};
    ir::Type type = {};  ///< It may not be the output's, since a bitcast takes no step.
    bool has_other_uses = false;
  };
  struct Variant;

  Chain() = default;
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain();

  int steps = 0;  ///< That it replaces.
  std::vector<Link> links;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Terms> terms;
  /// A list of the code for each pattern met so far. It only grows, and so needs no lock.
  mutable std::atomic<const Variant*> variants = nullptr;
};

/// Whether this process runs chains. `TERCET_CPU_JIT=0` turns them off.
[[nodiscard]] bool has_chains();

/// Replaces runs of arithmetic steps by chains, before registers are shared. It moves the other
/// steps out of their way, and keeps the routine's sections and the `loops` up to date.
void form_chains(Routine& routine, std::vector<Section>& loops);

/// The kernel that runs chain `n`.
const Step* run_chain(const Step* step, Frame& frame);

}  // namespace tercet::cpu
