// The header of NumPy's .npy format.
#pragma once

#include <string>

#include "io/files.hpp"
#include "tercet/dtype.hpp"
#include "tercet/shape.hpp"

namespace tercet::io {

struct NpyHeader {
  DType dtype = float64;
  Shape shape;
  bool big_endian = false;
  bool fortran_order = false;
};

/// Reads up to the first element.
/// @throws ValueError unless the header is sound and the file holds all the elements it promises.
[[nodiscard]] NpyHeader read_npy_header(InputFile& file, const NamedFile& name);

/// All that comes before little-endian elements in row-major order.
/// @throws TypeError if the format has no name for `dtype`.
[[nodiscard]] std::string make_npy_header(const char* function, DType dtype, const Shape& shape);

}  // namespace tercet::io
