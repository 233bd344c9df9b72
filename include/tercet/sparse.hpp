// Sparse matrices, whose parts are tensors on one device.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tercet/tensor.hpp"

namespace tercet::sparse {

/// Compressed rows, or compressed columns.
enum class Format : std::uint8_t { csr, csc };

/// "csr" or "csc".
[[nodiscard]] std::string to_string(Format format);

/// A sparse matrix in canonical form: within each row (or column, for CSC) the indices rise and
/// none repeats. Stored zeros stay stored. Like a tensor, it is a value that is cheap to copy.
class Array {
 public:
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return data_.dtype(); }
  [[nodiscard]] Device device() const { return data_.device(); }
  /// The number of stored entries.
  [[nodiscard]] std::int64_t nnz() const { return data_.size(); }

  /// The stored values; the column (or row) of each; and where each row (or column) starts among
  /// them. The last two are int32, or int64 where that was given or is needed.
  [[nodiscard]] const Tensor& data() const { return data_; }
  [[nodiscard]] const Tensor& indices() const { return indices_; }
  [[nodiscard]] const Tensor& indptr() const { return indptr_; }

  /// The transpose, which has the same parts in the other format.
  [[nodiscard]] Array transpose() const;
  [[nodiscard]] Array asformat(Format format) const;
  [[nodiscard]] Array tocsr() const { return asformat(Format::csr); }
  [[nodiscard]] Array tocsc() const { return asformat(Format::csc); }
  [[nodiscard]] Array to_device(Device device) const;
  [[nodiscard]] Tensor toarray() const;

  /// The same pattern with other values.
  /// @throws ValueError unless `data` is a vector of `nnz` values.
  [[nodiscard]] Array with_data(Tensor data) const;

  /// The row and the column of each stored entry.
  [[nodiscard]] Tensor row() const;
  [[nodiscard]] Tensor col() const;

 private:
  friend struct Canonical;

  Array(Format format, Shape shape, Tensor data, Tensor indices, Tensor indptr);

  Format format_;
  Shape shape_;
  Tensor data_;
  Tensor indices_;
  Tensor indptr_;
};

/// A matrix from its compressed parts. It sorts the indices and sums entries that repeat. Without
/// a shape, the largest index sets the width.
///
///     csr_array(asarray({5.0, 7.0}), asarray({2, 0}), asarray({0, 1, 2}), Shape{2, 3});
///
/// @throws ValueError, which says where, if `indptr` is not a rising run from 0 to the number of
///   entries, or an index is out of range.
[[nodiscard]] Array csr_array(const Tensor& data, const Tensor& indices, const Tensor& indptr,
                              const std::optional<Shape>& shape = {});
[[nodiscard]] Array csc_array(const Tensor& data, const Tensor& indices, const Tensor& indptr,
                              const std::optional<Shape>& shape = {});

/// The nonzero elements of a dense matrix.
[[nodiscard]] Array csr_array(const Tensor& dense);
[[nodiscard]] Array csc_array(const Tensor& dense);

/// A matrix from entries in any order. Entries that repeat are summed.
/// @throws ValueError, which says where, if a row or a column is out of range.
[[nodiscard]] Array from_entries(Format format, const Tensor& data, const Tensor& row,
                                 const Tensor& col, const std::optional<Shape>& shape = {});

/// Sum and difference, on the union of the two patterns, in the format of `a`.
/// @throws ValueError if the shapes differ.
[[nodiscard]] Array operator+(const Array& a, const Array& b);
[[nodiscard]] Array operator-(const Array& a, const Array& b);

/// Elementwise product and quotient, on the intersection of the two patterns.
[[nodiscard]] Array operator*(const Array& a, const Array& b);
[[nodiscard]] Array operator/(const Array& a, const Array& b);

/// The product with a dense vector or matrix. An entry that is not stored adds nothing, even
/// beside an infinity.
/// @throws ValueError if the inner lengths differ.
[[nodiscard]] Tensor matmul(const Array& a, const Tensor& x);

}  // namespace tercet::sparse
