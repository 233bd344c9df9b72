// Reading a table of numbers from text.
#include <algorithm>
#include <cmath>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "io/fields.hpp"
#include "io/lines.hpp"
#include "tercet/creation.hpp"
#include "tercet/errors.hpp"
#include "tercet/io.hpp"

namespace tercet::io {
namespace {

void check_options(const LoadtxtOptions& options) {
  if (options.skiprows < 0) {
    throw ValueError(text("loadtxt: skiprows is {}, and cannot be negative", options.skiprows));
  }
  if (options.ndmin < 0 || options.ndmin > 2) {
    throw ValueError(text("loadtxt: ndmin must be 0, 1 or 2, not {}", options.ndmin));
  }
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    throw ValueError(text("loadtxt: decimal must be '.' or ',', not '{}'", *options.decimal));
  }
  constexpr std::string_view taken = "#\"\r\n.+-0123456789";
  if (options.delimiter && taken.find(*options.delimiter) != std::string_view::npos) {
    throw ValueError(
        text("loadtxt: {} cannot be the delimiter", excerpt({&*options.delimiter, 1})));
  }
}

class TableReader {
 public:
  TableReader(const std::filesystem::path& path, const LoadtxtOptions& options, DType dtype)
      : name_{"loadtxt", path},
        options_(options),
        decimal_(options.decimal.value_or('.')),
        dtype_(dtype),
        lines_(name_) {}

  Tensor read(Device device) {
    while (const auto line = lines_.next()) {
      if (lines_.number() > options_.skiprows) read_line(*line);
    }
    if (!point_is_decimal_ && !doubt_.empty()) name_.reject(doubt_);
    return from_bytes(bytes_, dtype_, shape(), {.device = device});
  }

 private:
  void read_line(std::string_view line) {
    if (rows_ == 0) {
      delimiter_ = options_.delimiter ? *options_.delimiter : find_delimiter(line, decimal_);
    }
    if (!split_fields(line, delimiter_, fields_)) reject_line("a quote is not closed");
    if (fields_.empty()) return;
    if (rows_ == 0) choose_columns();
    if (!ragged_ && std::ssize(fields_) != width_) reject_width();
    for (const std::int64_t column : columns_) store(column);
    ++rows_;
  }

  void choose_columns() {
    first_line_ = lines_.number();
    width_ = std::ssize(fields_);
    if (!options_.usecols) {
      for (std::int64_t column = 0; column < width_; ++column) columns_.push_back(column);
      return;
    }
    columns_ = *options_.usecols;
    // Counting from the end would pick another column in a row of another length.
    ragged_ = std::ranges::none_of(columns_, [](std::int64_t column) { return column < 0; });
  }

  void store(std::int64_t column) {
    const std::int64_t count = std::ssize(fields_);
    if (column < -count || column >= count) {
      reject_line(text("usecols has {}, but the row has {} columns", column, count));
    }
    if (column < 0) column += count;
    const auto value = parse(fields_[column]);
    if (!value) reject_field(column, diagnose(fields_[column]));
    if (is_integer(dtype_) && !fits(*value, dtype_)) {
      reject_field(column, text("does not fit {}; pass a wider dtype", dtype_));
    }
    const std::size_t end = bytes_.size();
    bytes_.resize(end + itemsize(dtype_));
    write_element(to_element(name_.function, *value, dtype_), dtype_, &bytes_[end]);
    if (!options_.decimal && delimiter_ == ';') weigh_point(column);
    if (!options_.dtype) check_exact(column, read_element(&bytes_[end], dtype_).as<double>());
  }

  [[nodiscard]] std::optional<Scalar> parse(std::string_view field) const {
    if (constexpr std::string_view minus = "\u2212"; field.starts_with(minus)) {
      return parse("-" + std::string(field.substr(minus.size())));
    }
    if (is_complex(dtype_)) return parse_complex(field, decimal_);
    return is_inexact(dtype_) ? parse_real(field, decimal_) : parse_integer(field);
  }

  /// A dtype that the caller did not choose must not change a count or an identifier.
  void check_exact(std::int64_t column, double stored) const {
    if (std::abs(stored) < 0x1p24) return;
    const auto integer = parse_integer(fields_[column]);
    if (!integer || to_string(*integer) == text("{:.0f}", stored)) return;
    reject_field(column, text("would be rounded; pass an integer dtype, or dtype={} to accept that",
                              dtype_));
  }

  /// Semicolons come from places where a point groups thousands.
  void weigh_point(std::int64_t column) {
    const std::string_view field = fields_[column];
    if (point_is_decimal_ || field.find('.') == std::string_view::npos) return;
    point_is_decimal_ = !is_grouped_integer(field, '.');
    if (!doubt_.empty()) return;
    doubt_ = about_field(column,
                         "may have a point that groups digits; if so remove it, and if "
                         "not pass decimal='.'");
  }

  /// Why `field` is not a number, and what to do about it.
  [[nodiscard]] std::string diagnose(std::string_view field) const {
    if (field.empty()) return "is empty; write nan there, or leave the column out with usecols";
    if (parse_real(field, decimal_)) {
      return text("is not an integer of up to 64 bits, as {} needs; pass a floating dtype", dtype_);
    }
    if (parse_complex(field, decimal_)) return "is complex; pass a complex dtype";
    if (decimal_ == ',' && parse_real(field, '.')) {
      return "has a point, but decimal is ','; pass decimal='.', or remove marks between digits";
    }
    if (has_number_comma(field)) {
      return text(
          "has a comma; {}if it is the decimal mark pass decimal=',', and if it groups "
          "digits remove it",
          delimiter_ == blanks ? "if it separates columns pass delimiter=',', " : "");
    }
    for (const char other : {';', '\t', ',', '|', blanks}) {
      std::vector<std::string_view> parts;
      if (!split_fields(field, other, parts) || parts.size() < 2) continue;
      if (std::ranges::all_of(parts, is_number)) {
        return text("is several numbers; if they are columns, pass delimiter='{}'",
                    other == '\t' ? "\\t" : std::string(1, other));
      }
    }
    if (rows_ == 0 && std::ranges::none_of(fields_, is_number)) {
      return text("is not a number; if the line is a header, pass skiprows={}", lines_.number());
    }
    return "is not a number; correct it, or leave the column out with usecols";
  }

  static bool is_number(std::string_view field) {
    return parse_real(field, '.') || has_number_comma(field);
  }

  [[nodiscard]] Shape shape() const {
    if (rows_ == 0 && !options_.usecols) return options_.ndmin == 2 ? Shape{0, 1} : Shape{0};
    const std::int64_t columns = options_.usecols ? std::ssize(*options_.usecols) : width_;
    if (options_.ndmin == 2 || (rows_ != 1 && columns != 1)) return {rows_, columns};
    return rows_ * columns == 1 && options_.ndmin == 0 ? Shape{} : Shape{rows_ * columns};
  }

  [[noreturn]] void reject_line(std::string_view problem) const {
    name_.reject(text("line {}: {}", lines_.number(), problem));
  }

  [[nodiscard]] std::string about_field(std::int64_t column, std::string_view problem) const {
    return text("line {}, column {}: {} {}", lines_.number(), column + 1, excerpt(fields_[column]),
                problem);
  }

  [[noreturn]] void reject_field(std::int64_t column, std::string_view problem) const {
    name_.reject(about_field(column, problem));
  }

  [[noreturn]] void reject_width() const {
    reject_line(
        text("the row that starts with {} has {} columns, but line {} has {}; complete it, "
             "comment it out with #, or choose columns with usecols",
             excerpt(fields_.front()), fields_.size(), first_line_, width_));
  }

  NamedFile name_;
  const LoadtxtOptions& options_;
  char decimal_;
  DType dtype_;
  Lines lines_;
  std::vector<std::string_view> fields_;
  std::vector<std::byte> bytes_;
  std::int64_t rows_ = 0;
  bool point_is_decimal_ = false;  ///< Some field has shown that.
  std::string doubt_;              ///< What to say if none does.

  // The first row settles these.
  char delimiter_ = blanks;
  std::int64_t first_line_ = 0;
  std::int64_t width_ = 0;
  std::vector<std::int64_t> columns_;
  bool ragged_ = false;  ///< Rows may differ in length.
};

}  // namespace

Tensor loadtxt(const std::filesystem::path& path, const LoadtxtOptions& options) {
  check_options(options);
  const Device device = options.device ? *options.device : default_device();
  const DType dtype = options.dtype.value_or(device_info(device).real_dtype());
  return TableReader(path, options, dtype).read(device);
}

}  // namespace tercet::io
