#include "io/words.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/elements.hpp"
#include "core/text.hpp"

namespace tercet::io {
namespace {

using std::chars_format;

/// The most digits after the point in an aligned word.
constexpr int max_places = 8;
constexpr double least_positional = 1e-4;

template <class... Options>
std::string digits_of(auto value, Options... options) {
  std::array<char, 64> room{};
  return {room.data(),
          std::to_chars(room.data(), room.data() + room.size(), value, options...).ptr};
}

double parsed(std::string_view digits) {
  double value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

double rounded_to(DType dtype, double value) {
  std::array<std::byte, sizeof(double)> element{};
  write_element(to_element("to_string", value, dtype), dtype, element.data());
  return read_element(element.data(), dtype).as<double>();
}

/// The number with the fewest decimal digits that `dtype` rounds to `value`.
double shortest(double value, DType dtype) {
  if (dtype == float64) return value;
  if (dtype == float32)
    return parsed(digits_of(static_cast<float>(value), chars_format::scientific));
  for (int places = 0;; ++places) {
    const double candidate = parsed(digits_of(value, chars_format::scientific, places));
    if (rounded_to(dtype, candidate) == value) return candidate;
  }
}

/// The dtype whose digits are shown. Those of the coarsest floats would mislead: 448 as 450.
DType shown_dtype(DType dtype) { return dtype == float16 ? dtype : wide_dtype(real_dtype(dtype)); }

/// From here on, positional notation would show more digits than the dtype has.
double positional_limit(DType dtype, double for_float64) {
  if (dtype == float64) return for_float64;
  return dtype == float32 ? 1e6 : 1e3;
}

std::string special_word(double value, bool plus) {
  if (value < 0) return "-inf";
  return std::string(plus ? "+" : "") + (std::isnan(value) ? "nan" : "inf");
}

/// A finite number in parts: "-1.5e+07" is "-1", "5" and "+07".
struct Numeral {
  std::string whole;
  std::string fraction;
  std::string exponent;

  explicit Numeral(std::string_view digits) {
    if (const std::size_t mark = digits.find('e'); mark != std::string_view::npos) {
      exponent = digits.substr(mark + 1);
      digits.remove_suffix(digits.size() - mark);
    }
    const std::size_t point = digits.find('.');
    whole = digits.substr(0, point);
    if (point != std::string_view::npos) fraction = digits.substr(point + 1);
  }
};

/// The layout that a set of real numbers shares.
class RealColumn {
 public:
  RealColumn(std::span<const double> values, DType dtype, bool plus)
      : dtype_(dtype), plus_(plus), notation_(choose_notation(values, dtype)) {
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      const Numeral parts = numeral(value);
      whole_ = std::max(whole_, parts.whole.size());
      fraction_ = std::max(fraction_, parts.fraction.size());
      exponent_ = std::max(exponent_, parts.exponent.size());
    }
    for (const double value : values) {
      const std::size_t needed = std::isfinite(value) ? 0 : special_word(value, plus).size();
      if (needed > width()) whole_ += needed - width();
    }
  }

  [[nodiscard]] std::string word(double value) const {
    if (!std::isfinite(value)) return text("{:>{}}", special_word(value, plus_), width());
    Numeral parts = numeral(value);
    if (notation_ == chars_format::fixed) {
      return text("{:>{}}.{:<{}}", parts.whole, whole_, parts.fraction, fraction_);
    }
    if (parts.fraction.size() < fraction_) parts = rounded(value, static_cast<int>(fraction_));
    return text("{:>{}}.{}e{}{:0>{}}", parts.whole, whole_, parts.fraction, parts.exponent.front(),
                parts.exponent.substr(1), exponent_ - 1);
  }

 private:
  static chars_format choose_notation(std::span<const double> values, DType dtype) {
    double least = std::numeric_limits<double>::infinity();
    double greatest = 0;
    for (const double value : values) {
      if (!std::isfinite(value) || value == 0) continue;
      least = std::min(least, std::abs(value));
      greatest = std::max(greatest, std::abs(value));
    }
    const bool fits = greatest < positional_limit(dtype, 1e8) &&
                      least >= rounded_to(dtype, least_positional) &&
                      rounded_to(dtype, greatest / least) <= 1e3;
    return fits ? chars_format::fixed : chars_format::scientific;
  }

  [[nodiscard]] std::size_t width() const {
    return whole_ + 1 + fraction_ + (exponent_ > 0 ? exponent_ + 1 : 0);
  }

  [[nodiscard]] Numeral with_sign(const std::string& digits) const {
    return Numeral(plus_ && digits.front() != '-' ? "+" + digits : digits);
  }

  [[nodiscard]] Numeral rounded(double value, int places) const {
    return with_sign(digits_of(value, notation_, places));
  }

  [[nodiscard]] Numeral numeral(double value) const {
    Numeral parts = with_sign(digits_of(shortest(value, dtype_), notation_));
    if (parts.fraction.size() <= max_places) return parts;
    parts = rounded(value, max_places);
    parts.fraction.erase(parts.fraction.find_last_not_of('0') + 1);
    return parts;
  }

  DType dtype_;
  bool plus_;  ///< Show the sign of positive numbers.
  chars_format notation_;
  std::size_t whole_ = 0;
  std::size_t fraction_ = 0;
  std::size_t exponent_ = 0;
};

std::vector<std::string> inexact_words(std::span<const Scalar> values, DType dtype) {
  std::vector<double> reals;
  std::vector<double> imaginaries;
  for (const Scalar& value : values) {
    reals.push_back(value.as<double>());
    imaginaries.push_back(value.as<std::complex<double>>().imag());
  }
  const RealColumn real(reals, shown_dtype(dtype), false);
  const RealColumn imaginary(imaginaries, shown_dtype(dtype), true);
  std::vector<std::string> words;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::string& word = words.emplace_back(real.word(reals[i]));
    if (!is_complex(dtype)) continue;
    word += imaginary.word(imaginaries[i]);
    word.insert(word.find_last_not_of(' ') + 1, "j");
  }
  return words;
}

std::string lone_real(double value, DType dtype) {
  if (!std::isfinite(value)) return special_word(value, false);
  const double size = std::abs(value);
  const bool fits = size == 0 || (size >= least_positional && size < positional_limit(dtype, 1e16));
  return digits_of(shortest(value, dtype), fits ? chars_format::fixed : chars_format::scientific);
}

}  // namespace

std::vector<std::string> aligned_words(std::span<const Scalar> values, DType dtype) {
  if (is_inexact(dtype)) return inexact_words(values, dtype);
  std::vector<std::string> words;
  std::size_t width = dtype == bool_ ? std::string_view("False").size() : 0;
  for (const Scalar& value : values) {
    width = std::max(width, words.emplace_back(lone_word(value, dtype)).size());
  }
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

std::string lone_word(const Scalar& value, DType dtype) {
  if (dtype == bool_) return value.as<bool>() ? "True" : "False";
  if (is_integer(dtype)) return to_string(value);
  const auto number = value.as<std::complex<double>>();
  const std::string real = lone_real(number.real(), shown_dtype(dtype));
  if (!is_complex(dtype))
    return real.find_first_of(".en") == std::string::npos ? real + ".0" : real;
  const std::string imaginary = lone_real(number.imag(), shown_dtype(dtype));
  if (real == "0") return imaginary + "j";
  return text("({}{}{}j)", real, imaginary.front() == '-' ? "" : "+", imaginary);
}

}  // namespace tercet::io
