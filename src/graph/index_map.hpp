// Following a kernel's points back through views.
#pragma once

#include <cstdint>
#include <optional>

#include "core/layout.hpp"

namespace tercet::graph {

/// Takes each point of a kernel's domain to a flat position in a value.
class IndexMap {
 public:
  IndexMap() = default;
  IndexMap(std::int64_t offset, Shape strides);

  [[nodiscard]] std::int64_t offset() const { return offset_; }
  /// It is 0 along every axis that the domain gains later.
  [[nodiscard]] std::int64_t stride(int axis) const { return axis < rank() ? strides_[axis] : 0; }
  /// The axes up to the last one that it varies along.
  [[nodiscard]] int rank() const { return strides_.size(); }

  /// This map as a layout over the first axes of a domain.
  [[nodiscard]] Layout over(const Shape& extents) const;

  /// Where the same points lie in an input, given that this map points into a result of
  /// `input.shape` and that each element of the result reads the same element of `input`. Unset if
  /// strides cannot say that, as when a reshape joins axes that the input keeps apart.
  [[nodiscard]] std::optional<IndexMap> through(const Layout& input, const Shape& extents) const;

  friend bool operator==(const IndexMap&, const IndexMap&) = default;

 private:
  std::int64_t offset_ = 0;
  Shape strides_;
};

}  // namespace tercet::graph
