// The header of NumPy's .npy format.
#pragma once

#include <string>

#include "io/tensor_bytes.hpp"

namespace tercet::io {

struct NpyHeader {
  StoredTensor stored;  ///< With the shape that the header gives, whatever the order.
  bool fortran_order = false;
};

/// Reads up to the first element.
/// @throws ValueError unless the header is sound and the file holds all the elements it promises.
[[nodiscard]] NpyHeader read_npy_header(Input& file);

/// All that comes before little-endian elements in row-major order.
/// @throws TypeError if the format has no name for `dtype`.
[[nodiscard]] std::string make_npy_header(const char* function, DType dtype, const Shape& shape);

}  // namespace tercet::io
