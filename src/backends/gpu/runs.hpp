// Reducing runs of equal keys into the rows of an array, without atomics.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "backends/gpu/kernel_call.hpp"

namespace tercet::gpu {

/// The key of an entry that belongs to no row.
inline constexpr std::uint32_t no_row = UINT32_MAX;

/// Entries, each a row of values, to be merged into the rows of `target` that their keys name.
struct Runs {
  /// uint32, from the allocator. The entries of one row are consecutive. Keys past the last row are
  /// skipped.
  Array keys;
  Array target;  ///< `[rows, width]`
  ir::Combine how = ir::Combine::sum;
  bool quads = false;      ///< A thread takes four columns instead of one: see `suit_quads`.
  bool overwrite = false;  ///< The rows that get entries drop what they held.
};

/// Whether to take four columns at once, from the last axis of `values` into `target`.
[[nodiscard]] bool suit_quads(const Array& values, const Array& target);

/// What a thread asks for: its columns of `count` entries, a multiple of 4 as is `first`. For
/// entries from `end` on it takes any values.
struct EntryBatch {
  Value first;
  int count = 0;
  Value end;
  Value column;
};

using ReadEntries = std::function<std::vector<Numbers>(const EntryBatch&)>;

/// Does the merging, in blocks and in a fixed order. `call` has the parameters that `read` uses.
void merge_runs(KernelCall& call, const Runs& runs, const ReadEntries& read);

/// The same for entries that lie in the contiguous `values`, `[entries, width]`.
void merge_runs(GpuBackend& backend, const Runs& runs, const Array& values);

}  // namespace tercet::gpu
