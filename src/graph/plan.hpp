// Plans: the kernels for a trace, made once for each structure.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "graph/trace.hpp"

namespace tercet::graph {

/// A fused program with the number by which backends know it.
struct NumberedProgram {
  ir::Program program;
  std::uint64_t id = 0;
};

/// Where one operand of a step lies.
struct Source {
  int entry = 0;    ///< Whose buffer.
  int anchor = -1;  ///< The trace's edge whose offset is added to the layout's, if any.
  Layout layout = {};
  Reach displacement = {};
};

/// A part of a constant, as a kernel's argument.
struct Argument {
  int entry = 0;
  int part = 0;
};

/// One kernel, or one deferred call.
struct Step {
  std::shared_ptr<const NumberedProgram> kernel = {};  ///< Null for a deferred call.
  int root = 0;
  std::vector<Source> sources = {};  ///< A kernel's operands, or a call's inputs.
  Shape extents = {};
  int outer_rank = 0;
  std::vector<Argument> arguments = {};
  std::vector<int> checks = {};    ///< The entry behind each check.
  std::vector<int> computed = {};  ///< The entries that it computes, stored or not.
  std::vector<int> counted = {};   ///< Those of which it computes more than a little.
  int donor = -1;                  ///< The entry whose buffer its output takes over, if any.
  std::vector<int> released = {};  ///< Entries whose buffers are not needed after it.
  std::int64_t bytes_moved = 0;
};

struct Plan {
  std::vector<Step> steps;
  std::vector<int> kept;  ///< The entries that end up stored.
};

/// The caller holds the graph's lock.
[[nodiscard]] std::shared_ptr<const Plan> plan_for(const Trace& trace);

/// The bytes of the distinct elements that a layout reaches.
[[nodiscard]] std::int64_t footprint(const Layout& layout, DType dtype);

}  // namespace tercet::graph
