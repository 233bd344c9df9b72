// Sharing a merge among threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace tercet::cpu {

/// The first number from `low` up to `high` for which `holds` fails, else `high`. It holds for all
/// numbers before that one, and for none after.
template <class Predicate>
std::int64_t first_failing(std::int64_t low, std::int64_t high, const Predicate& holds) {
  while (low < high) {
    const std::int64_t middle = low + ((high - low) / 2);
    if (holds(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// How many of the first `count` items of the merge of two sorted lists come from `a`, which goes
/// first among equals.
template <class T>
std::int64_t taken_from_first(std::span<const T> a, std::span<const T> b, std::int64_t count) {
  return first_failing(std::max<std::int64_t>(count - std::ssize(b), 0),
                       std::min<std::int64_t>(count, std::ssize(a)),
                       [&](std::int64_t i) { return !(b[count - i - 1] < a[i]); });
}

}  // namespace tercet::cpu
