// The machine code of a chain.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/cpu/fused/chain.hpp"

namespace tercet::cpu {

class Prefetcher;

struct UnmapCode {
  std::size_t bytes;
  void operator()(void* pages) const;
};

/// Pages that can be run, and are no longer writable.
using CodePages = std::unique_ptr<void, UnmapCode>;

/// A copy of `code`; null if the system refuses.
[[nodiscard]] CodePages make_executable(std::span<const std::uint8_t> code);

using ChainPorts =
    std::array<std::uint64_t, max_chain_inputs + max_chain_steps + max_chain_terms + 1>;

struct MachineCode {
  /// Computes some whole blocks of lanes, from `first` up to `last`; if any port holds booleans,
  /// `first` starts a block. There is a port for each input and then for each output: the address
  /// of its lanes, or a scalar's first 64 bits.
  /// Code that folds has a port after those for each of the chain's terms: the address of their
  /// `partial_lanes`. It starts them afresh if the last port is 0, and sets that to 1.
  /// With each block it prefetches `pace` more bytes from `ahead` on.
#ifdef __clang__
  // UBSan would look for a signature in the bytes before the code.
  [[clang::no_sanitize("function")]]
#endif
  void operator()(std::uint64_t* ports, std::int64_t first, std::int64_t last,
                  std::uintptr_t ahead = 0, std::int64_t pace = 0) const {
    using Function = void (*)(std::uint64_t*, const std::uint64_t*, std::int64_t, std::int64_t,
                              std::uintptr_t, std::int64_t);
    reinterpret_cast<Function>(pages.get())(ports, literals.data(), first, last, ahead, pace);
  }

  CodePages pages;
  std::vector<std::uint64_t> literals;
  std::vector<bool> gives_scalar;  ///< For each output.
  int partial_lanes = 0;  ///< 0 unless it folds, which it does not if any terms are scalar.
};

/// Whether there is a generator for the chosen target.
[[nodiscard]] bool can_generate();

/// For how many reductions the chosen target has registers beside a link's own.
[[nodiscard]] int most_folded_terms();

/// Whether a link may be this operation. `form_chains` writes a few more in terms of these.
[[nodiscard]] bool is_linkable(const Operation& operation);

/// @throws MemoryError
[[nodiscard]] MachineCode generate(const Chain& chain, const ChainPattern& pattern);

/// The same, generated only once for each pattern.
[[nodiscard]] const MachineCode& code_for(const Chain& chain, ChainPattern pattern);

/// Calls the code so that it does its share of the work of the `prefetcher`, which may be null.
void run_lanes(const MachineCode& code, std::uint64_t* ports, int first, int last,
               Prefetcher* prefetcher);

}  // namespace tercet::cpu
