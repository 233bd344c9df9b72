// The hook through which transforms, such as differentiation, see the program.
#pragma once

#include <span>

#include "graph/node.hpp"

namespace tercet::graph {

/// One level of the calling thread's stack of transforms. It is on the stack while it lives.
class Transform {
 public:
  Transform();
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;
  virtual ~Transform();

  /// Sees each call, innermost level first. What it keeps of them survives their evaluation, and no
  /// later write changes it. Calls that it makes here are seen only by the levels outside it.
  virtual void record(const Call& call, std::span<const Value> results) = 0;

  [[nodiscard]] static bool any_active();

  /// Shows a call to every level.
  static void notify(const Call& call, std::span<const Value> results);

 private:
  Transform* outer_;
};

}  // namespace tercet::graph
