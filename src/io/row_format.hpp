// The printf patterns of `savetxt`. They are parsed here, and never reach printf.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tercet/io.hpp"

namespace tercet::io {

/// One `%` of a pattern, and the plain text before it.
struct Conversion {
  std::string before = {};
  bool pads_right = false;
  bool pads_with_zeros = false;
  bool keeps_point = false;
  char sign = '-';  ///< As `std::format` takes it.
  int width = 0;
  int precision = 6;
  char type = 's';
};

class RowFormat {
 public:
  /// @throws ValueError unless `options.fmt` is sound and suits this many columns.
  RowFormat(const SavetxtOptions& options, std::int64_t columns);

  /// Appends a number, the text before it, and after the last column the end of the row.
  /// @throws ValueError if an integer is asked of NaN or an infinity.
  void append(std::string& table, const Scalar& number, std::int64_t column) const;

 private:
  std::vector<Conversion> conversions_;
  std::string ending_;
};

}  // namespace tercet::io
