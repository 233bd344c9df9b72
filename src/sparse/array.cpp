#include <algorithm>

#include "core/text.hpp"
#include "ops/support.hpp"
#include "sparse/canonical.hpp"
#include "tercet/errors.hpp"
#include "tercet/indexing.hpp"
#include "tercet/reductions.hpp"
#include "tercet/sorting.hpp"

namespace tercet::sparse {
namespace {

Format other(Format format) { return format == Format::csr ? Format::csc : Format::csr; }

/// How many of `positions` fall on each of `length` places.
Tensor count_at(const Tensor& positions, std::int64_t length) {
  return scatter_reduce(zeros({length}, like(positions)), positions, 1,
                        {.mode = ScatterMode::drop});
}

}  // namespace

Tensor expand(const Tensor& indptr, std::int64_t count) {
  return cumulative_sum(count_at(indptr[Slice{1}], count), {.dtype = indptr.dtype()});
}

Tensor compress(const Tensor& major, std::int64_t length) {
  return cumulative_sum(count_at(major, length), {.dtype = major.dtype(), .include_initial = true});
}

DType index_dtype(DType least, const Shape& shape, std::int64_t count) {
  return itemsize(least) == 8 ? int64 : ops::index_dtype(std::max({shape[0], shape[1], count}));
}

std::string to_string(Format format) { return format == Format::csr ? "csr" : "csc"; }

Array::Array(Format format, Shape shape, Tensor data, Tensor indices, Tensor indptr)
    : format_(format),
      shape_(std::move(shape)),
      data_(std::move(data)),
      indices_(std::move(indices)),
      indptr_(std::move(indptr)) {}

Array Array::transpose() const {
  return {other(format_), {shape_[1], shape_[0]}, data_, indices_, indptr_};
}

Array Array::asformat(Format format) const {
  if (format == format_) return *this;
  // The sort is stable, so the old major coordinates rise within each new line.
  const Tensor order = argsort(indices_);
  return {format, shape_, take(data_, order), take(expand(indptr_, nnz()), order),
          compress(indices_, shape_[major_axis(format)])};
}

Array Array::to_device(Device device) const {
  const bool narrows = !device_info(device).has_64_bit;
  const CreateOptions indexing{
      .dtype = index_dtype(narrows ? int32 : indices_.dtype(), shape_, nnz()), .device = device};
  return {format_, shape_, data_.to_device(device), asarray(indices_, indexing),
          asarray(indptr_, indexing)};
}

Tensor Array::toarray() const {
  Tensor dense = zeros(shape_, like(data_));
  dense[{row(), col()}] = data_;
  return dense;
}

Array Array::with_data(Tensor data) const {
  ops::check_same_device("with_data", device(), data.device());
  if (data.shape() != data_.shape()) {
    throw ValueError(
        text("with_data: the data has shape {}, and there are {} entries", data.shape(), nnz()));
  }
  return {format_, shape_, std::move(data), indices_, indptr_};
}

Tensor Array::row() const { return format_ == Format::csr ? expand(indptr_, nnz()) : indices_; }

Tensor Array::col() const { return transpose().row(); }

}  // namespace tercet::sparse
