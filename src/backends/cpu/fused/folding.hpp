// Chains that merge the terms of reductions as they compute them, and store only partial totals.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/fused/chain.hpp"
#include "backends/cpu/fused/frame.hpp"
#include "backends/cpu/fused/machine_code.hpp"

namespace tercet::cpu {

/// The most lanes that are merged into one set of partial totals, where rounding errors pile up.
inline constexpr int folded_stretch = 1024;

/// What is left of a tile's terms, row after row, to be added to the totals. It takes the frame's
/// first spare, which is enough if rows have half a stretch.
class PartialTotals {
 public:
  /// `code` folds, and takes these `ports`.
  PartialTotals(const Chain& chain, const MachineCode& code, std::uint64_t* ports, Frame& frame)
      : chain_(chain), code_(code), ports_(ports), frame_(frame) {}

  /// Runs the code on some whole blocks.
  void fold(int first, int last);
  /// Takes `count` lanes as they are, from `first` on in the terms' registers.
  void take(int first, int count);
  /// Each row has to have been given the same calls.
  void add_to_totals() const;

 private:
  [[nodiscard]] const Chain::Port& output(std::size_t terms) const {
    return chain_.outputs[chain_.terms[terms].output];
  }
  [[nodiscard]] std::byte* address(std::size_t terms, int lane) const;

  const Chain& chain_;
  const MachineCode& code_;
  std::uint64_t* ports_;
  Frame& frame_;
  int lanes_ = 0;
};

/// If the tile suits that, runs the chain and the `accumulate` steps of its terms in one, and gives
/// the code that it ran.
[[nodiscard]] const MachineCode* try_to_fold(const Chain& chain, const ChainPattern& pattern,
                                             std::uint64_t* ports, Frame& frame);

}  // namespace tercet::cpu
