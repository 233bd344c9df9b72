// Reading the subscripts of `einsum`.
#pragma once

#include <string_view>
#include <vector>

#include "tercet/tensor.hpp"

namespace tercet::ops {

/// Labels are numbers below this: first one for each axis of `...`, then one for each letter.
inline constexpr int einsum_label_limit = max_rank + (2 * 26);

struct EinsumLabels {
  std::vector<Shape> operands = {};  ///< The label of each axis of each.
  Shape result = {};
  Shape lengths = {};  ///< By label, after broadcasting; 1 for those not in use.
};

/// @throws ValueError if `subscripts` is malformed, or does not suit the operands.
[[nodiscard]] EinsumLabels read_einsum_labels(std::string_view subscripts,
                                              const std::vector<Tensor>& operands);

}  // namespace tercet::ops
