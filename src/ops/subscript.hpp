// Reading a subscript by NumPy's rules.
#pragma once

#include <span>
#include <vector>

#include "core/layout.hpp"
#include "tercet/tensor.hpp"

namespace tercet::ops {

/// A tensor of integers in a subscript.
struct Pick {
  Tensor indices;
  int axis = 0;        ///< Of the view.
  int named_axis = 0;  ///< Of the indexed tensor, for errors.
};

/// A subscript, as a view and the picks that are then made along some of its axes.
struct Subscript {
  Layout view;
  std::vector<Pick> picks;
  /// Where the picks' broadcast shape goes among the view's other axes.
  int place = 0;
};

/// @throws IndexError if an integer is out of range, a mask does not match, or there are too many.
[[nodiscard]] Subscript parse_subscript(const Tensor& x, std::span<const Index> indices);

}  // namespace tercet::ops
