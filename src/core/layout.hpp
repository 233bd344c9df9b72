// Where the elements of a tensor lie in a flat run of storage.
#pragma once

#include <cstdint>
#include <optional>

#include "tercet/shape.hpp"

namespace tercet {

/// The least and the greatest of some positions.
struct Reach {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// Element `i` lies at `offset` plus the dot product of `i` and `strides`, all in elements.
struct Layout {
  Shape shape = {};
  Shape strides = {};
  std::int64_t offset = 0;

  /// Row-major from position 0.
  [[nodiscard]] static Layout contiguous(const Shape& shape);

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] std::int64_t size() const { return shape.product(); }

  /// Row-major without gaps, from any offset.
  [[nodiscard]] bool is_contiguous() const;

  /// False if every element has a position of its own. It errs toward true.
  [[nodiscard]] bool may_overlap() const;

  /// The positions that a layout with elements covers.
  [[nodiscard]] Reach reach() const;

  /// The same elements in the same order under `new_shape`, if strides can give that.
  [[nodiscard]] std::optional<Layout> reshaped(const Shape& new_shape) const;

  /// This layout repeated to `new_shape`, if it broadcasts to it.
  [[nodiscard]] std::optional<Layout> broadcast(const Shape& new_shape) const;

  /// Axis `i` of the result is axis `axes[i]`.
  [[nodiscard]] Layout permuted(const Shape& axes) const;

  /// The same elements in the same order with the fewest axes.
  [[nodiscard]] Layout merged() const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// The entries of `values` at `axes`.
[[nodiscard]] Shape pick(const Shape& values, const Shape& axes);

/// `values` with its entries from `first` up to `last` replaced by `middle`.
[[nodiscard]] Shape splice(const Shape& values, int first, int last, const Shape& middle);

}  // namespace tercet
