#include <algorithm>

#include "core/text.hpp"
#include "ops/support.hpp"
#include "tercet/creation.hpp"
#include "tercet/elementwise.hpp"
#include "tercet/errors.hpp"
#include "tercet/manipulation.hpp"
#include "tercet/rearrangement.hpp"

namespace tercet {
namespace {

Tensor matrix_with_diagonal(const char* function, const Tensor& x, std::int64_t k) {
  const std::int64_t extra = k < 0 ? -std::max(k, -INT64_MAX) : k;
  ops::check_shape(function, {extra});
  const std::int64_t side = x.size() + extra;
  ops::check_shape(function, {side, side});
  return ops::composite([&] {
    // Above the main diagonal an element's place in `x` is its row, and below it, its column.
    const Tensor line = pad(reshape(x, {x.size()}), {{.before = 0, .after = extra}});
    return where(eye(side, {.k = k, .dtype = bool_, .device = x.device()}),
                 expand_dims(line, k > 0 ? 1 : 0), false);
  });
}

Tensor diagonal_of_matrix(const Tensor& x, std::int64_t k) {
  const std::int64_t rows = x.shape()[0];
  const std::int64_t columns = x.shape()[1];
  const std::int64_t row = -std::clamp<std::int64_t>(k, -rows, 0);
  const std::int64_t column = std::clamp<std::int64_t>(k, 0, columns);
  graph::View view = ops::view_of(x);
  const Shape& strides = x.strides();
  view.layout = {.shape = {std::min(rows - row, columns - column)},
                 .strides = {strides[0] + strides[1]},
                 .offset = view.layout.offset + (row * strides[0]) + (column * strides[1])};
  return ops::tensor_of(graph::copy_of("diag", std::move(view)));
}

}  // namespace

Tensor diagflat(const Tensor& x, std::int64_t k) { return matrix_with_diagonal("diagflat", x, k); }

Tensor diag(const Tensor& x, std::int64_t k) {
  if (x.ndim() == 1) return matrix_with_diagonal("diag", x, k);
  if (x.ndim() == 2) return diagonal_of_matrix(x, k);
  throw ValueError(text("diag: x has shape {}, and has to be a vector or a matrix", x.shape()));
}

}  // namespace tercet
