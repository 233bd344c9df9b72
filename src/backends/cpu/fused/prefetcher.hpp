// Fetching the next tile's inputs while this one is computed.
//
// A tile reads its inputs in a few steps and then computes for a long time, so the hardware's own
// prefetching would leave memory and arithmetic idle by turns.
#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/fused/tiling.hpp"
#include "backends/cpu/memory.hpp"
#include "core/integers.hpp"

namespace tercet::cpu {

class Prefetcher {
 public:
  /// `streams` tells whether the outputs are written past the caches.
  Prefetcher(const Launch& launch, bool streams);

  /// Whether any input is too large to be in the cache already.
  [[nodiscard]] bool has_work() const { return !inputs_.empty(); }

  /// Forgets the lines that are listed.
  void clear() {
    spans_.clear();
    next_ = 0;
    bytes_ = 0;
  }
  /// Lists the cache lines of `tile` at `origin`, each of whose points takes so many `operations`.
  void aim(const Tile& tile, const Coordinates& origin, int operations);
  /// Has them asked for over so many `turns`: a step is one, and so is each block of a chain.
  void pace(std::int64_t turns) { quota_ = round_up(ceil_div(bytes_, turns), least_quota); }

  [[nodiscard]] bool is_done() const { return next_ == spans_.size(); }

  void advance(int turns = 1) {
    for (std::int64_t quota = turns * quota_; quota > 0 && !is_done();) {
      const std::uintptr_t start = spans_[next_].address;
      const std::int64_t bytes = consume(quota);
      for (std::uintptr_t line = (start + cache_line - 1) & -std::uintptr_t{cache_line};
           line < start + bytes; line += cache_line) {
        __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
      }
      quota -= bytes;
    }
  }

  /// In each of some `turns`, the next `pace` bytes from `address` on.
  struct Errand {
    std::uintptr_t address = 0;
    std::int64_t pace = 0;
    int turns = 0;
  };

  /// Leaves up to `turns` to a loop that asks for the lines itself, which keeps them evenly spaced.
  [[nodiscard]] Errand delegate(int turns) {
    constexpr int least_turns = 4;  // To repay entering the loop.
    const Span span = spans_[next_];
    if (span.bytes < turns * quota_) {
      if (span.bytes < least_turns * quota_) {
        turns = std::min(turns, least_turns);
        advance(turns);
        return {.turns = turns};
      }
      turns = static_cast<int>(ceil_div(span.bytes, quota_));
    }
    consume(turns * quota_);
    return {.address = span.address, .pace = quota_, .turns = turns};
  }

 private:
  /// A chain shares a quota among up to this many turns of its own.
  static constexpr int least_quota = 4;

  struct Input {
    const Access* access;
    int itemsize;
    std::int64_t last_offset = INT64_MIN;
  };
  struct Span {
    std::uintptr_t address;
    std::int64_t bytes;
  };

  /// Takes up to `most` bytes off the present span, and gives their number.
  std::int64_t consume(std::int64_t most) {
    Span& span = spans_[next_];
    const std::int64_t bytes = std::min(most, span.bytes);
    span = {.address = span.address + bytes, .bytes = span.bytes - bytes};
    next_ += span.bytes == 0 ? 1 : 0;
    return bytes;
  }

  void add(const Input& input, Reach elements);
  void add(const Input& input, const Patch& patch, int count);

  std::vector<Input> streamed_;
  // These two change all the time, so they keep off the cache lines of what other threads read.
  hwy::AlignedVector<Input> inputs_;
  hwy::AlignedVector<Span> spans_;
  std::size_t next_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t quota_ = 0;
};

}  // namespace tercet::cpu
