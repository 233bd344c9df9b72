#include "io/row_format.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "io/files.hpp"
#include "tercet/errors.hpp"

namespace tercet::io {
namespace {

bool is_whole_type(char type) { return type == 'd' || type == 'i' || type == 'u'; }

/// Splits patterns into conversions. Plain text waits for the conversion that follows it.
class PatternParser {
 public:
  std::vector<Conversion> conversions;
  std::string plain;

  void parse(std::string_view pattern) {
    pattern_ = rest_ = pattern;
    while (!rest_.empty()) {
      const char character = take();
      if (character != '%' || accept('%')) {
        plain += character;
      } else {
        conversions.push_back(parse_conversion());
      }
    }
  }

 private:
  Conversion parse_conversion() {
    Conversion conversion{.before = std::exchange(plain, {})};
    while (rest_.find_first_of("-+ #0") == 0) {
      const char flag = take();
      conversion.pads_right |= flag == '-';
      conversion.pads_with_zeros |= flag == '0';
      conversion.keeps_point |= flag == '#';
      if (flag == '+' || (flag == ' ' && conversion.sign != '+')) conversion.sign = flag;
    }
    conversion.width = parse_count();
    const bool has_precision = accept('.');
    if (has_precision) conversion.precision = parse_count();
    accept('l');  // C's `%ld` and `%lf`.
    if (rest_.find_first_of("diueEfFgGs") != 0) reject("% has to lead to one of d i u e f g s");
    conversion.type = take();
    if (has_precision && (conversion.type == 's' || is_whole_type(conversion.type)))
      reject("only e, f and g take a precision");
    return conversion;
  }

  int parse_count() {
    constexpr int greatest = 999;
    int count = 0;
    while (rest_.find_first_of("0123456789") == 0) {
      count = (10 * count) + (take() - '0');
      if (count > greatest) reject(text("a width or a precision is at most {}", greatest));
    }
    return count;
  }

  char take() {
    const char character = rest_.front();
    rest_.remove_prefix(1);
    return character;
  }

  bool accept(char character) { return rest_.starts_with(character) && take() == character; }

  [[noreturn]] void reject(std::string_view problem) const {
    throw ValueError(text("savetxt: fmt is {}, but {}", excerpt(pattern_), problem));
  }

  std::string_view pattern_;
  std::string_view rest_;
};

/// A real number as the type of `conversion` asks, with a sign only if it is negative.
std::string digits_of(const Scalar& number, const Conversion& conversion) {
  const bool is_exact = conversion.type == 's';
  const auto value = number.as<double>();
  if (is_exact || is_whole_type(conversion.type)) {
    if (number.dtype() == bool_) return number.as<bool>() ? "1" : "0";
    if (is_exact || is_integer(number.dtype()))
      return std::isnan(value) ? "nan" : to_string(number);
    if (!std::isfinite(value))
      throw ValueError(text("savetxt: fmt asks for an integer, and {} is none", value));
    return text("{:.0f}", std::trunc(value) + 0.0);  // The sum drops the sign of a zero.
  }
  const std::string pattern =
      std::string(conversion.keeps_point ? "{:#.{}" : "{:.{}") + conversion.type + "}";
  const double shown = std::isnan(value) ? std::abs(value) : value;
  return format_text(pattern, std::make_format_args(shown, conversion.precision));
}

std::string with_sign(const std::string& digits, char sign) {
  return sign == '-' || digits.starts_with('-') ? digits : sign + digits;
}

std::string field_of(const Scalar& number, const Conversion& conversion) {
  const bool has_parts = is_complex(number.dtype());
  const auto parts = number.as<std::complex<double>>();
  std::string field =
      with_sign(digits_of(has_parts ? parts.real() : number, conversion), conversion.sign);
  if (has_parts)
    field = text("({}{}j)", field, with_sign(digits_of(parts.imag(), conversion), '+'));

  const auto missing = std::max<std::ptrdiff_t>(conversion.width - std::ssize(field), 0);
  if (conversion.pads_right) return field.append(missing, ' ');
  // Zeros before "nan", "inf" or a bracket would not read back.
  if (conversion.pads_with_zeros && !has_parts && std::isfinite(parts.real()))
    return field.insert(field.find_first_not_of("-+ "), missing, '0');
  return field.insert(0, missing, ' ');
}

}  // namespace

RowFormat::RowFormat(const SavetxtOptions& options, std::int64_t columns) {
  PatternParser first;
  if (options.fmt.size() == 1) first.parse(options.fmt.front());
  const bool repeats = first.conversions.size() == 1;

  PatternParser row;
  for (std::int64_t i = 0; i < (repeats ? columns : std::ssize(options.fmt)); ++i) {
    if (i > 0) row.plain += options.delimiter;
    row.parse(options.fmt[repeats ? 0 : i]);
  }
  if (std::ssize(row.conversions) != columns) {
    throw ValueError(
        text("savetxt: fmt takes {} numbers, and a row has {}", row.conversions.size(), columns));
  }
  conversions_ = std::move(row.conversions);
  ending_ = row.plain + options.newline;
}

void RowFormat::append(std::string& table, const Scalar& number, std::int64_t column) const {
  const Conversion& conversion = conversions_[column];
  table += conversion.before;
  table += field_of(number, conversion);
  if (column + 1 == std::ssize(conversions_)) table += ending_;
}

}  // namespace tercet::io
