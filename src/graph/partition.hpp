// The fuser's decisions: which nodes are stored, and which kernel computes which.
#pragma once

#include <vector>

#include "graph/domain.hpp"
#include "graph/index_map.hpp"
#include "graph/trace.hpp"

namespace tercet::graph {

/// One group's need for one node's elements.
struct Use {
  int group = 0;
  int entry = 0;
  IndexMap map = {};
  int anchor = -1;  ///< The trace's edge whose offset is added to the map's, if any.
  /// It is read from memory whatever the node is: by a backend's call, or through a displacement.
  bool pinned = false;
  /// It is needed at each element of a row, or by something that is.
  bool within_row = false;

  bool computed = false;         ///< In the group; else it is loaded.
  bool written = false;          ///< The group stores the node.
  std::vector<int> inputs = {};  ///< The uses that it is computed from.
};

/// The work of one kernel, or one deferred call.
struct Group {
  int root = 0;  ///< The entry for whose sake it was formed.
  Domain domain = {};
  std::vector<int> uses = {};
};

struct Partition {
  std::vector<Use> uses;
  std::vector<Group> groups;  ///< Each depends only on those after it.
  /// For each entry, whether it is stored and is still wanted once the trace has run.
  std::vector<bool> kept;
};

/// The caller holds the graph's lock.
[[nodiscard]] Partition partition(const Trace& trace);

}  // namespace tercet::graph
