#include "graph/transform.hpp"

#include <utility>

#include "core/scoped.hpp"

namespace tercet::graph {
namespace {

thread_local Transform* innermost = nullptr;

}  // namespace

Transform::Transform() : outer_(std::exchange(innermost, this)) {}

Transform::~Transform() { innermost = outer_; }

bool Transform::any_active() { return innermost != nullptr; }

void Transform::notify(const Call& call, std::span<const Value> results) {
  for (Transform* level = innermost; level != nullptr; level = level->outer_) {
    const Scoped outside(innermost, level->outer_);
    level->record(call, results);
  }
}

}  // namespace tercet::graph
