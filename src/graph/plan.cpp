#include "graph/plan.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "core/integers.hpp"
#include "core/memo.hpp"
#include "graph/lower.hpp"
#include "graph/partition.hpp"

namespace tercet::graph {
namespace {

constexpr std::size_t remembered_plans = 1024;

struct KeyHash {
  std::size_t operator()(const std::vector<std::int64_t>& key) const {
    std::uint64_t hash = 0;
    for (const std::int64_t word : key)
      hash = std::rotl(hash, 7) + static_cast<std::uint64_t>(word);
    return mix_hash(hash, key.size());
  }
};

Step deferred_step(const Trace& trace, int entry) {
  Step step{.root = entry, .computed = {entry}};
  for (int input = 0; input < trace.entries[entry].edge_count; ++input) {
    const Trace::Edge& edge = trace.inputs(entry)[input];
    step.sources.push_back({.entry = edge.source,
                            .anchor = edge.anchor,
                            .layout = trace.node(entry).inputs[input].layout});
    if (edge.anchor >= 0) step.sources.back().layout.offset = 0;
  }
  return step;
}

/// The use of a dying temporary that the group's only output can overwrite; -1 if there is none.
int find_donor(const Trace& trace, const Partition& parts, const Group& group,
               const std::vector<int>& dying) {
  const auto count = [&](const auto& holds) {
    return std::ranges::count_if(group.uses, [&](int use) { return holds(parts.uses[use]); });
  };
  const bool redirected = trace.destination != nullptr && group.root == trace.size() - 1;
  if (redirected || group.domain.reductions > 0 || count(std::mem_fn(&Use::written)) != 1)
    return -1;
  const Node& result = trace.node(group.root);
  for (const int id : group.uses) {
    const Use& use = parts.uses[id];
    const Node& node = trace.node(use.entry);
    if (!use.computed && !use.pinned && std::ranges::count(dying, use.entry) > 0 &&
        use.map == parts.uses[group.uses.front()].map && node.dtype == result.dtype &&
        node.size() == result.size() &&
        count([&](const Use& other) { return other.entry == use.entry; }) == 1) {
      return id;
    }
  }
  return -1;
}

Plan make_plan(const Trace& trace) {
  const Partition parts = partition(trace);
  Plan plan;
  // Groups come last first, so the first to load a temporary is the last to need it.
  std::vector<bool> needed_later = parts.kept;
  for (const Group& group : parts.groups) {
    std::vector<int> dying;
    for (const int id : group.uses) {
      const Use& use = parts.uses[id];
      if (use.computed || needed_later[use.entry]) continue;
      needed_later[use.entry] = true;
      if (trace.entries[use.entry].kind != Kind::stored) dying.push_back(use.entry);
    }
    plan.steps.push_back(trace.entries[group.root].kind == Kind::deferred
                             ? deferred_step(trace, group.root)
                             : lower(trace, parts, group, find_donor(trace, parts, group, dying)));
    plan.steps.back().released = std::move(dying);
  }
  std::ranges::reverse(plan.steps);
  const int stored_entries = trace.size() - (trace.destination != nullptr ? 1 : 0);
  for (int entry = 0; entry < stored_entries; ++entry) {
    if (parts.kept[entry]) plan.kept.push_back(entry);
  }
  return plan;
}

}  // namespace

std::shared_ptr<const Plan> plan_for(const Trace& trace) {
  static auto& plans = *new Memo<std::vector<std::int64_t>, Plan, KeyHash>(remembered_plans);
  return plans.get(trace.key, [&] { return std::make_shared<const Plan>(make_plan(trace)); });
}

std::int64_t footprint(const Layout& layout, DType dtype) {
  std::int64_t elements = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] != 0) elements *= layout.shape[axis];
  }
  return elements * itemsize(dtype);
}

}  // namespace tercet::graph
