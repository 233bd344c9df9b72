// Choosing the order in which `einsum` multiplies its operands.
#pragma once

#include <bitset>
#include <cstddef>
#include <vector>

#include "ops/einsum_subscripts.hpp"

namespace tercet::ops {

using LabelSet = std::bitset<einsum_label_limit>;

/// One product. It takes the place of the term `first`, and the later term `second` leaves the
/// list.
struct Pairing {
  std::size_t first = 0;
  std::size_t second = 0;
  LabelSet kept = {};  ///< The labels that the result or another term still needs.
};

/// The products that turn `terms` into one, with as few multiplications as a bounded search finds.
[[nodiscard]] std::vector<Pairing> order_products(const std::vector<LabelSet>& terms,
                                                  const LabelSet& result, const Shape& lengths);

}  // namespace tercet::ops
