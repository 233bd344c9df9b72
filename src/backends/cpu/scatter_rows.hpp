// The arithmetic of a scatter: merging rows of its source into a table.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "backends/cpu/primitives.hpp"
#include "core/threads.hpp"
#include "kernel/instructions.hpp"

namespace tercet::cpu {

/// The bins of a scatter's target.
struct Bins {
  std::int64_t count = 0;
  std::int64_t spacing = 0;  ///< In elements.
  Buffer* status = nullptr;

  /// The bin of `index`; or `count`, after a report, if it is out of range.
  [[nodiscard]] std::int64_t find(std::int64_t index) const {
    if (static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(count)) [[likely]] {
      return index;
    }
    if (index < 0 && index >= -count) return index + count;
    if (status != nullptr) report_failure(*status, 0, index);
    return count;
  }
};

/// Evenly spaced indices, with the positions in the source and in bin 0 that belong to them.
template <class Index>
struct Line {
  const Index* index = nullptr;
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t index_step = 0;
  std::int64_t from_step = 0;
  std::int64_t to_step = 0;
  std::int64_t left = 0;

  void advance() {
    index += index_step;
    from += from_step;
    to += to_step;
    --left;
  }
};

/// Some rows of the source, and where they go. Positions are in elements.
struct Updates {
  static constexpr int capacity = 256;

  const void* source = nullptr;
  std::int64_t length = 0;  ///< Of each row; in the table it is contiguous.
  std::int64_t stride = 0;  ///< Along a row of the source.
  int count = 0;
  std::array<std::int64_t, capacity> from;
  std::array<std::int64_t, capacity> to;
};

/// What can be done with tables of one kind of entry, for one dtype and one `Combine`.
struct TableFunctions {
  std::int64_t entry_bytes = 0;
  /// Sets some entries to the identity.
  void (*reset)(void* table, Range entries) = nullptr;
  /// Merges the rows into the table, in order.
  void (*update)(void* table, const Updates& updates) = nullptr;
  /// Merges one element for each index of a line, in order.
  template <class Index>
  using UpdateLine = void (*)(void* table, const void* source, Line<Index> line, Bins bins);
  std::tuple<UpdateLine<std::int32_t>, UpdateLine<std::int64_t>> update_line = {};
  /// Merges some entries of `count` consecutive tables of `size` into those of `target`, in order.
  void (*finish)(void* target, const void* tables, std::int64_t count, std::int64_t size,
                 Range entries) = nullptr;
};

/// The entries are elements of `dtype`, unless `precise` asks for those that sum floating-point
/// numbers in twice their precision.
[[nodiscard]] TableFunctions table_functions(DType dtype, ir::Combine how, bool precise);

}  // namespace tercet::cpu
