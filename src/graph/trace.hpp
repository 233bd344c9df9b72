// A snapshot of the pending work behind some values.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/node.hpp"

namespace tercet::graph {

/// Which values an evaluation stores, beside its roots.
enum class Keep : std::uint8_t {
  needed,  ///< Those that fusion needs to.
  held,    ///< Also those that are held elsewhere and are no larger, so that the graph ends here.
};

/// The nodes that some roots depend on, down to stored ones, inputs first.
///
/// A plan is made from the trace's structure, which is its `key`. What the key leaves out reaches
/// the kernels as arguments: buffers, constants, and the offsets of views into what is stored.
struct Trace {
  struct Entry {
    Value node;
    Kind kind = Kind::stored;  ///< That of the primitive, unless the node is stored.
    int first_edge = 0;
    int edge_count = 0;
    bool wanted = false;  ///< It has to be stored.
    bool held = false;    ///< Something outside the trace holds it.
    int times_computed = 0;
  };

  struct Edge {
    int source = 0;
    std::int64_t offset = 0;
    /// If the offset is an argument: the first edge with the same source and offset. Otherwise -1.
    int anchor = -1;
  };

  /// The caller holds the graph's lock. Roots are pending and on one device. With a `destination`,
  /// the one root is written through that layout instead of being stored.
  Trace(std::span<const Value> roots, Keep keep, const Layout* destination);

  [[nodiscard]] int size() const { return static_cast<int>(entries.size()); }
  [[nodiscard]] const Node& node(int entry) const { return *entries[entry].node; }
  [[nodiscard]] std::span<const Edge> inputs(int entry) const {
    return std::span(edges).subspan(entries[entry].first_edge, entries[entry].edge_count);
  }

  Backend* backend;
  const Layout* destination;
  std::vector<Entry> entries;
  std::vector<Edge> edges;
  std::vector<std::int64_t> key;

 private:
  void walk(const Value& root);
  void add(const Value& node);
  void mark(std::span<const Value> roots, Keep keep);
  void anchor_edges();
  void write_key();
};

}  // namespace tercet::graph
