// The arithmetic of a scatter: merging rows of its source into a table.
#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/threads.hpp"
#include "kernel/instructions.hpp"

namespace tercet::cpu {

/// Some rows of the source, and where they go. Positions are in elements.
struct Updates {
  static constexpr int capacity = 512;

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
  /// Merges some entries of `count` consecutive tables of `size` into those of `target`, in order.
  void (*finish)(void* target, const void* tables, std::int64_t count, std::int64_t size,
                 Range entries) = nullptr;
};

/// The entries are elements of `dtype`, unless `precise` asks for those that sum floating-point
/// numbers in twice their precision.
[[nodiscard]] TableFunctions table_functions(DType dtype, ir::Combine how, bool precise);

}  // namespace tercet::cpu
