// A program with reductions, as two: one for parts of rows, and one that merges the parts.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/primitives.hpp"

namespace tercet::gpu {

/// One of the two. Its operands are some of the original's, and then one for each reduction.
struct Half {
  ir::Program program;
  std::uint64_t id = 0;
  std::vector<int> origins;  ///< The numbers of the first kind in the original.
};

struct Split {
  Half parts;  ///< Does all that lies along a row, and stores what the reductions give.
  Half merge;  ///< Reduces those again, and does all that is done once for a row.
  std::vector<DType> partial_dtypes;
};

/// The program of `launch` is not staged.
[[nodiscard]] std::shared_ptr<const Split> split_program(const Launch& launch);

}  // namespace tercet::gpu
