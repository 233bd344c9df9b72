// Building sparse arrays from parts that are known to be in order.
#pragma once

#include "tercet/creation.hpp"
#include "tercet/sparse.hpp"

namespace tercet::sparse {

struct Canonical {
  [[nodiscard]] static Array make(Format format, Shape shape, Tensor data, Tensor indices,
                                  Tensor indptr) {
    return {format, std::move(shape), std::move(data), std::move(indices), std::move(indptr)};
  }
};

/// The axis that `indptr` runs along. Its coordinates are *major*, and those of the other *minor*.
constexpr int major_axis(Format format) { return format == Format::csr ? 0 : 1; }

/// The major coordinate of each of `count` entries.
[[nodiscard]] Tensor expand(const Tensor& indptr, std::int64_t count);

/// The `indptr` of entries with the major coordinates `major`, of which there are `length`.
[[nodiscard]] Tensor compress(const Tensor& major, std::int64_t length);

/// The narrowest dtype, from `least` on, for the indices of `count` entries in `shape`.
[[nodiscard]] DType index_dtype(DType least, const Shape& shape, std::int64_t count);

/// The dtype and the device of `x`.
[[nodiscard]] inline CreateOptions like(const Tensor& x) {
  return {.dtype = x.dtype(), .device = x.device()};
}

}  // namespace tercet::sparse
