#include "graph/apply.hpp"

#include <cstdlib>
#include <optional>
#include <string_view>

#include "core/text.hpp"
#include "graph/bounds.hpp"
#include "graph/evaluate.hpp"
#include "graph/run.hpp"
#include "graph/transform.hpp"
#include "tercet/errors.hpp"

namespace tercet::graph {
namespace {

thread_local int composite_depth = 0;

bool fusion_is_off() {
  static const bool off = [] {
    const char* setting = std::getenv("TERCET_FUSION");
    return setting != nullptr && std::string_view(setting) == "0";
  }();
  return off;
}

bool is_urgent(const Node& node) {
  if (fusion_is_off()) return true;
  if (node.primitive->complain != nullptr && node.backend->capabilities().synchronous) return true;
  return std::ranges::any_of(node.inputs, [](const View& input) {
    return input.value->is_stored() ? input.value->is_shared_outside() : input.value->urgent;
  });
}

/// Links a new node to its inputs, and tells whether the pending work should be cut at it.
bool link(const Value& node) {
  Graph& graph = graph_of(*node->backend);
  const std::scoped_lock lock(graph.mutex);
  for (const View& input : node->inputs) {
    if (!input.value->is_free()) input.value->readers.add(node);
  }
  node->urgent = is_urgent(*node);
  measure(graph, *node);
  return composite_depth == 0 && should_cut(node->extent);
}

Value record(Call&& call) {
  if (call.size() == 0) {
    Faults faults;
    for (const View& input : call.inputs) {
      if (input.value->is_stored()) faults.inherit(input.value->faults);
    }
    return stored_value(*call.backend, call.backend->allocate(call.dtype, call.shape), faults);
  }
  Value node = make_recycled<Node>(std::move(call));
  if (node->is_free()) return node;
  const bool cut = link(node);
  if (cut || (node->urgent && composite_depth == 0))
    evaluate({&node, 1}, cut ? Keep::held : Keep::needed);
  return node;
}

}  // namespace

void require_dtype(const char* function, const Backend& backend, DType dtype) {
  if (itemsize(real_dtype(dtype)) == 8 && !backend.info().has_64_bit) {
    throw TypeError(text("{}: {} ({}) has no 64-bit types, so it cannot hold {}", function,
                         backend.device(), backend.info().name, dtype));
  }
}

Value apply(Call&& call) {
  if (call.primitive->kind == Kind::immediate) return apply_many(call).front();
  require_dtype(call.function, *call.backend, call.dtype);
  if (composite_depth == 0) release_orphans(*call.backend);
  if (!Transform::any_active()) return record(std::move(call));
  Value result = record(Call(call));
  Transform::notify(call, {&result, 1});
  return result;
}

std::vector<Value> apply_many(const Call& call) {
  require_dtype(call.function, *call.backend, call.dtype);
  if (composite_depth == 0) release_orphans(*call.backend);
  std::vector<Value> results = Run::make(call);
  Transform::notify(call, results);
  return results;
}

Composite::Composite() : depth_(composite_depth, composite_depth + 1) {}

void Composite::finish(const Value& result) const {
  if (composite_depth > 1 || result->is_stored()) return;
  const bool cut = should_cut(result->extent);
  if (cut || result->urgent) evaluate({&result, 1}, cut ? Keep::held : Keep::needed);
}

}  // namespace tercet::graph
