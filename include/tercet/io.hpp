// Reading and writing files.
//
// A file that the system cannot open, read or write is a FileError. One with the wrong contents is
// a ValueError that says where they are wrong.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "tercet/tensor.hpp"

namespace tercet::io {

struct LoadOptions {
  std::optional<Device> device = {};  ///< Unset: the default.
};

/// Reads a NumPy .npy file of any version, in either order of axes and of bytes.
///
///     Tensor x = io::load("points.npy", {.device = "cuda"});
///
/// @throws ValueError if the file is damaged or cut short, or holds objects, records or text.
[[nodiscard]] Tensor load(const std::filesystem::path& path, const LoadOptions& options = {});

/// Writes `x` as a .npy file at exactly `path`. A file that is already there is replaced in one
/// step, so a failure leaves it whole.
/// @throws TypeError for bfloat16 and the 8-bit floats, which the format cannot name.
void save(const std::filesystem::path& path, const Tensor& x);

struct LoadtxtOptions {
  /// What separates the columns. A space stands for any run of blanks. Unset: as the first row
  /// shows, which is by semicolons, commas that cannot be part of a number, tabs, or blanks.
  std::optional<char> delimiter = {};
  std::int64_t skiprows = 0;  ///< Lines to pass over at the start, whatever they hold.
  std::optional<std::vector<std::int64_t>> usecols = {};  ///< Unset: all. -1 is the last.
  std::optional<DType> dtype = {};                        ///< Unset: the default real dtype.
  std::optional<Device> device = {};
  /// The decimal mark, '.' or ','. Unset: a point, but a table with semicolons in which every
  /// point could be grouping thousands, as in "1.000", is an error.
  std::optional<char> decimal = {};
  int ndmin = 0;  ///< Axes of length 1 are dropped until this many are left: 0, 1 or 2.
};

/// Reads a table of numbers from UTF-8 text, which may be gzipped.
///
/// It passes over a byte-order mark, empty rows, comments from `#` on, blanks and double quotes
/// around a number, and delimiters at the end of a row. Integer dtypes are read exactly.
///
///     Tensor digits = io::loadtxt("digits.csv.gz", {.delimiter = ',', .dtype = float32});
///
/// @throws ValueError, which gives the line, the value and the fix, if a field is not a number of
///   the dtype or the rows differ in length.
[[nodiscard]] Tensor loadtxt(const std::filesystem::path& path, const LoadtxtOptions& options = {});

}  // namespace tercet::io
