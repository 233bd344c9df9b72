// Small integer helpers.
#pragma once

#include <cstdint>
#include <limits>

namespace tercet {

inline constexpr std::int64_t int32_limit = std::numeric_limits<std::int32_t>::max();

constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t multiple) {
  return ceil_div(count, multiple) * multiple;
}

/// Folds one more word into a hash.
constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 32U);
}

}  // namespace tercet
