// The CPU's memory: blocks for the allocator, large copies, and each thread's scratch space.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tercet::cpu {

inline constexpr int cache_line = 64;

/// A result of at least this size would leave the caches before it is read, so it is written past
/// them, which spares reading the memory that it replaces.
inline constexpr std::int64_t streamed_bytes = std::int64_t{16} << 20;

/// As `MemorySource` has them.
[[nodiscard]] void* acquire_block(std::int64_t bytes);
void release_block(void* block, std::int64_t bytes) noexcept;

void copy_bytes(void* destination, const void* source, std::int64_t bytes);
void clear_bytes(void* destination, std::int64_t bytes);

/// Uninitialised memory for one task, aligned to a cache line. A thread keeps its last modest piece
/// for the next task, which then finds it in the cache.
class Scratch {
 public:
  /// @throws MemoryError
  explicit Scratch(std::int64_t bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(block_.get());
  }

 private:
  struct Release {
    std::int64_t bytes;
    void operator()(void* block) const { release_block(block, bytes); }
  };
  using Block = std::unique_ptr<void, Release>;

  static Block& kept();

  Block block_;
};

}  // namespace tercet::cpu
