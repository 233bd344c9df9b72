#include "graph/bounds.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "core/integers.hpp"
#include "graph/evaluate.hpp"
#include "graph/readers.hpp"

namespace tercet::graph {
namespace {

/// Weights stand for a kernel's length, which bounds the time to compile it.
constexpr std::int64_t costly_weight = 8;
constexpr std::int64_t least_cut_weight = 384;
constexpr std::int64_t greatest_weight = 512;

constexpr std::int64_t max_orphan_bytes = std::int64_t{256} << 20;
/// A smaller value costs about what the node that reads it does.
constexpr std::int64_t least_orphan_bytes = 4096;
/// Computing a reader that is more than this many times the size would not save memory.
constexpr std::int64_t max_growth = 4;

/// The signatures at the calling thread's latest cuts.
thread_local std::array<std::uint32_t, 64> cut_signatures{};
thread_local std::size_t cut_count = 0;

void forget_freed_orphans(Graph& graph) {
  std::erase_if(graph.orphans, [&](const auto& orphan) {
    const bool freed = orphan.first.expired();
    if (freed) graph.orphan_bytes -= orphan.second;
    return freed;
  });
}

/// Takes the orphans out of the list, if those that are alive are past the limit.
decltype(Graph::orphans) take_orphans(Graph& graph) {
  const std::scoped_lock lock(graph.mutex);
  forget_freed_orphans(graph);
  if (graph.orphan_bytes <= max_orphan_bytes) return {};
  graph.orphan_bytes = 0;
  return std::exchange(graph.orphans, {});
}

}  // namespace

void measure(Graph& graph, Node& node) {
  Extent& extent = node.extent;
  extent.begun_at = graph.recorded_weight;
  std::int64_t own_weight = node.primitive->costly ? costly_weight : 1;
  for (const View& input : node.inputs) {
    const Node& source = *input.value;
    extent.signature = (extent.signature * 3) + source.extent.signature;
    if (source.is_free()) {
      ++own_weight;
    } else if (!source.is_stored()) {
      extent.weight += source.extent.weight;
      extent.begun_at = std::min(extent.begun_at, source.extent.begun_at);
      extent.terms = std::max(extent.terms, source.extent.terms);
    }
  }
  if (node.primitive->kind == Kind::reduction)
    extent.terms = std::max(extent.terms, node.inputs.front().layout.size());
  // The sum counts shared work many times, and the span counts unrelated work; both are bounds.
  graph.recorded_weight += own_weight;
  extent.weight = std::min(extent.weight + own_weight, graph.recorded_weight - extent.begun_at);
  // The shift makes the signature forget what lies more than eight operations back.
  const std::uint64_t own = mix_hash(0, reinterpret_cast<std::uintptr_t>(node.primitive));
  extent.signature = (extent.signature << 4U) + static_cast<std::uint32_t>(own);
}

bool should_cut(const Extent& extent) {
  if (extent.weight < least_cut_weight) return false;
  if (std::ranges::find(cut_signatures, extent.signature) != cut_signatures.end()) return true;
  if (extent.weight < greatest_weight) return false;
  cut_signatures[cut_count++ % cut_signatures.size()] = extent.signature;
  return true;
}

void note_orphan(Graph& graph, const Value& value) {
  if (value->slots > 0 || value->bytes() < least_orphan_bytes) return;
  if (graph.orphans.size() == graph.orphans.capacity()) {
    forget_freed_orphans(graph);
    try {
      graph.orphans.reserve((2 * graph.orphans.size()) + 1);
    } catch (const std::bad_alloc&) {
      return;  // Destructors call this, and the list only serves to free memory sooner.
    }
  }
  graph.orphans.emplace_back(value, value->bytes());
  graph.orphan_bytes += value->bytes();
}

void release_orphans(const Backend& backend) {
  Graph& graph = graph_of(backend);
  if (graph.orphan_bytes <= max_orphan_bytes) return;
  for (const auto& [known, bytes] : take_orphans(graph)) {
    Value orphan = known.lock();
    if (orphan == nullptr) continue;
    std::vector<Value> readers = pending_readers(orphan);
    std::erase_if(readers,
                  [&](const Value& reader) { return reader->bytes() / max_growth > bytes; });
    orphan = nullptr;
    evaluate_each(readers);
  }
}

}  // namespace tercet::graph
