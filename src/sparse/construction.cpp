// Checking a user's parts, and bringing them into canonical form, on their device.
#include "core/text.hpp"
#include "ops/support.hpp"
#include "sparse/canonical.hpp"
#include "tercet/errors.hpp"
#include "tercet/indexing.hpp"
#include "tercet/manipulation.hpp"
#include "tercet/operators.hpp"
#include "tercet/reductions.hpp"
#include "tercet/sorting.hpp"

namespace tercet::sparse {
namespace {

const char* function_for(Format format) {
  return format == Format::csr ? "csr_array" : "csc_array";
}

Tensor without_first(const Tensor& x) { return x[Slice{1}]; }
Tensor without_last(const Tensor& x) { return x[Slice{0, -1}]; }

std::optional<std::int64_t> first_true(const Tensor& mask) {
  if (!any(mask).item<bool>()) return std::nullopt;
  return argmax(mask).item<std::int64_t>();
}

void check_data(const char* function, const Tensor& data) {
  if (data.ndim() != 1)
    throw ValueError(text("{}: data has shape {}, and is not a vector", function, data.shape()));
}

void check_indices(const char* function, const char* name, const Tensor& indices,
                   const Tensor& data, std::int64_t count) {
  ops::check_same_device(function, data.device(), indices.device());
  if (!is_integer(indices.dtype()))
    throw TypeError(text("{}: {} has to hold integers, not {}", function, name, indices.dtype()));
  if (indices.shape() != Shape{count}) {
    throw ValueError(text("{}: {} has shape {}, and should have {} elements", function, name,
                          indices.shape(), count));
  }
}

void check_matrix(const char* function, const Shape& shape) {
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0) {
    throw ValueError(text("{}: {} is not the shape of a matrix", function, shape));
  }
}

void check_range(const char* function, const char* name, const Tensor& indices,
                 std::int64_t length) {
  if (const auto at = first_true((indices < 0) | (indices >= length))) {
    throw ValueError(text("{}: {}[{}] is {}, which is out of range for an axis of length {}",
                          function, name, *at, indices[*at].item(), length));
  }
}

void check_indptr(const char* function, const Tensor& indptr, std::int64_t count) {
  const Scalar first = indptr[0].item();
  const Scalar last = indptr[-1].item();
  if (first.as<bool>() || last.as<std::int64_t>() != count) {
    throw ValueError(text("{}: indptr runs from {} to {}, and not from 0 to the {} entries",
                          function, first, last, count));
  }
  if (const auto at = first_true(without_first(indptr) < without_last(indptr))) {
    throw ValueError(text("{}: indptr falls from {} to {} at indptr[{}]", function,
                          indptr[*at].item(), indptr[*at + 1].item(), *at + 1));
  }
}

/// The least length that holds all of `indices`.
std::int64_t length_for(const Tensor& indices) {
  return indices.size() == 0
             ? 0
             : std::clamp<std::int64_t>(max(indices).item<std::int64_t>(), -1, INT64_MAX - 1) + 1;
}

/// Sorts entries that are in range, and sums those that repeat.
Array canonical(Format format, const Shape& shape, Tensor data, Tensor major, Tensor minor) {
  if (data.size() > 1) {
    const Tensor by_minor = argsort(minor);
    const Tensor order = take(by_minor, argsort(take(major, by_minor)));
    for (Tensor* part : {&data, &major, &minor}) *part = take(*part, order);
    const Tensor is_new = (without_first(major) != without_last(major)) |
                          (without_first(minor) != without_last(minor));
    const Tensor places = cumulative_sum(is_new, {.dtype = minor.dtype(), .include_initial = true});
    const Shape distinct = {places[-1].item<std::int64_t>() + 1};
    if (distinct != data.shape()) {
      data = scatter_reduce(zeros(distinct, like(data)), places, data);
      for (Tensor* part : {&major, &minor})
        *part = scatter(zeros(distinct, like(*part)), places, *part);
    }
  }
  return Canonical::make(format, shape, std::move(data), std::move(minor),
                         compress(major, shape[major_axis(format)]));
}

Array from_compressed(Format format, const Tensor& data, const Tensor& given_indices,
                      const Tensor& given_indptr, const std::optional<Shape>& given_shape) {
  const char* function = function_for(format);
  const int axis = major_axis(format);
  check_data(function, data);
  check_indices(function, "indices", given_indices, data, data.size());
  Shape shape = given_shape.value_or(Shape{0, 0});
  check_matrix(function, shape);
  if (!given_shape) {
    shape[axis] = std::max<std::int64_t>(given_indptr.size() - 1, 0);
    shape[1 - axis] = length_for(given_indices);
  }
  check_indices(function, "indptr", given_indptr, data, shape[axis] + 1);
  check_indptr(function, given_indptr, data.size());
  check_range(function, "indices", given_indices, shape[1 - axis]);

  const DType dtype = index_dtype(
      itemsize(given_indptr.dtype()) == 8 ? int64 : given_indices.dtype(), shape, data.size());
  const Tensor indices = ascontiguousarray(astype(given_indices, dtype));
  const Tensor indptr = ascontiguousarray(astype(given_indptr, dtype));
  const Tensor major = expand(indptr, data.size());
  const Tensor disorder = (without_first(major) == without_last(major)) &
                          (without_first(indices) <= without_last(indices));
  if (any(disorder).item<bool>()) return canonical(format, shape, data, major, indices);
  return Canonical::make(format, shape, data, indices, indptr);
}

}  // namespace

Array csr_array(const Tensor& data, const Tensor& indices, const Tensor& indptr,
                const std::optional<Shape>& shape) {
  return from_compressed(Format::csr, data, indices, indptr, shape);
}

Array csc_array(const Tensor& data, const Tensor& indices, const Tensor& indptr,
                const std::optional<Shape>& shape) {
  return from_compressed(Format::csc, data, indices, indptr, shape);
}

Array csr_array(const Tensor& dense) {
  check_matrix("csr_array", dense.shape());
  const std::vector<Tensor> at = nonzero(dense);
  const DType dtype = index_dtype(int32, dense.shape(), at[0].size());
  return Canonical::make(Format::csr, dense.shape(), dense[{at[0], at[1]}], astype(at[1], dtype),
                         compress(astype(at[0], dtype), dense.shape()[0]));
}

Array csc_array(const Tensor& dense) {
  check_matrix("csc_array", dense.shape());
  return csr_array(matrix_transpose(dense)).transpose();
}

Array from_entries(Format format, const Tensor& data, const Tensor& row, const Tensor& col,
                   const std::optional<Shape>& shape) {
  const char* function = function_for(format);
  check_data(function, data);
  check_indices(function, "row", row, data, data.size());
  check_indices(function, "col", col, data, data.size());
  const Shape lengths = shape ? *shape : Shape{length_for(row), length_for(col)};
  check_matrix(function, lengths);
  check_range(function, "row", row, lengths[0]);
  check_range(function, "col", col, lengths[1]);
  const DType dtype =
      index_dtype(itemsize(row.dtype()) == 8 ? int64 : col.dtype(), lengths, data.size());
  const bool by_rows = format == Format::csr;
  return canonical(format, lengths, data, astype(by_rows ? row : col, dtype),
                   astype(by_rows ? col : row, dtype));
}

}  // namespace tercet::sparse
