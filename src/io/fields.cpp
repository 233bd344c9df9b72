#include "io/fields.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

namespace tercet::io {
namespace {

bool is_blank(char character) { return character == ' ' || character == '\t'; }
bool is_digit(char character) { return character >= '0' && character <= '9'; }

std::string_view trimmed(std::string_view field) {
  while (!field.empty() && is_blank(field.front())) field.remove_prefix(1);
  while (!field.empty() && is_blank(field.back())) field.remove_suffix(1);
  return field;
}

/// Numbers that were pasted from a page bring no-break spaces along.
std::string_view without_padding(std::string_view field) {
  constexpr std::string_view space = "\xC2\xA0";
  field = trimmed(field);
  while (field.starts_with(space)) field = trimmed(field.substr(space.size()));
  while (field.ends_with(space)) field = trimmed(field.substr(0, field.size() - space.size()));
  return field;
}

/// A spreadsheet's error values and the old Windows "1.#INF" are data, and must not vanish.
bool starts_comment(std::string_view line, std::size_t at) {
  if (line[at] != '#') return false;
  const auto follows = [&](std::string_view word) { return line.substr(at + 1).starts_with(word); };
  constexpr std::array errors = {"N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"};
  constexpr std::array specials = {"INF", "IND", "QNAN", "SNAN"};
  return std::ranges::none_of(errors, follows) &&
         !(line.substr(0, at).ends_with("1.") && std::ranges::any_of(specials, follows));
}

std::string_view unwrapped(std::string_view field, char opening, char closing) {
  if (field.size() < 2 || field.front() != opening || field.back() != closing) return field;
  return without_padding(field.substr(1, field.size() - 2));
}

/// The libraries take no plus sign.
std::string_view without_plus(std::string_view number) {
  return number.starts_with('+') && !number.starts_with("+-") ? number.substr(1) : number;
}

/// Takes a real number from the start of `rest`.
std::optional<double> take_real(std::string_view& rest, char decimal) {
  const std::string_view number = without_plus(rest);
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  double value = 0;
  const auto result =
      fast_float::from_chars_advanced(number.data(), number.data() + number.size(), value, options);
  // Out of range, the value is infinite or zero, which is right.
  if (result.ec == std::errc::invalid_argument) return {};
  rest.remove_prefix(result.ptr - rest.data());
  return value;
}

template <class Integer>
std::optional<Scalar> parse_as(std::string_view digits) {
  Integer value = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (result.ec != std::errc() || result.ptr != digits.data() + digits.size()) return {};
  return value;
}

/// `word` without the marks that stand between groups of three digits at its start.
std::string ungrouped(std::string_view word, char mark) {
  std::string plain(word);
  const auto digits_from = [&](std::size_t at) {
    return std::find_if_not(plain.begin() + static_cast<std::ptrdiff_t>(at), plain.end(),
                            is_digit) -
           plain.begin() - static_cast<std::ptrdiff_t>(at);
  };
  std::size_t at = word.find_first_of("+-") == 0 ? 1 : 0;
  const auto leading = digits_from(at);
  if (leading == 0 || leading > 3 || plain[at] == '0') return plain;
  for (at += leading; at < plain.size() && plain[at] == mark && digits_from(at + 1) == 3; at += 3) {
    plain.erase(at, 1);
  }
  return plain;
}

}  // namespace

bool split_fields(std::string_view line, char delimiter, std::vector<std::string_view>& fields) {
  const auto is_delimiter = [&](char character) {
    return delimiter == blanks ? is_blank(character) : character == delimiter;
  };
  fields.clear();
  for (std::size_t at = 0; at < line.size(); ++at) {
    while (at < line.size() && is_blank(line[at]) &&
           (delimiter == blanks || line[at] != delimiter)) {
      ++at;
    }
    const std::size_t start = at;
    // Only a quote at the start opens one; after that, a doubled quote closes and opens it again.
    while (at < line.size() && line[at] == '"') {
      at = line.find('"', at + 1);
      if (at++ == std::string_view::npos) return false;
    }
    while (at < line.size() && !is_delimiter(line[at]) && !starts_comment(line, at)) ++at;
    fields.push_back(unwrapped(without_padding(line.substr(start, at - start)), '"', '"'));
    if (at < line.size() && line[at] == '#') break;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return true;
}

char find_delimiter(std::string_view line, char decimal) {
  std::vector<std::string_view> fields;
  const auto divides = [&](char delimiter) {
    return split_fields(line, delimiter, fields) && fields.size() > 1;
  };
  const std::string_view data = trimmed(line.substr(0, line.find('#')));
  if (divides(';') || data.ends_with(';')) return ';';
  if (decimal != ',' && (divides(',') || data.ends_with(',')) &&
      !(split_fields(line, blanks, fields) && std::ranges::any_of(fields, has_number_comma))) {
    return ',';
  }
  // With single tabs, an empty cell further down shows, instead of shifting those after it.
  return divides('\t') && std::ranges::count(fields, "") == 0 ? '\t' : blanks;
}

bool has_number_comma(std::string_view word) {
  const std::size_t comma = word.find(',');
  if (comma == std::string_view::npos || word.ends_with(',')) return false;
  return parse_real(ungrouped(word, '.'), ',') || parse_real(ungrouped(word, ','), '.');
}

bool is_grouped_integer(std::string_view word, char mark) {
  return parse_integer(ungrouped(word, mark)).has_value();
}

std::optional<Scalar> parse_integer(std::string_view field) {
  return field.starts_with('-') ? parse_as<std::int64_t>(field)
                                : parse_as<std::uint64_t>(without_plus(field));
}

std::optional<Scalar> parse_real(std::string_view field, char decimal) {
  const auto value = take_real(field, decimal);
  if (!value || !field.empty()) return {};
  return *value;
}

std::optional<Scalar> parse_complex(std::string_view field, char decimal) {
  // Accountants write a negative number in brackets, so a real one must not have any.
  std::string_view rest = field.ends_with("j)") ? unwrapped(field, '(', ')') : field;
  const auto first = take_real(rest, decimal);
  if (!first) return {};
  if (rest.empty()) return *first;
  if (rest == "j") return std::complex(0.0, *first);
  if (rest.find_first_of("+-") != 0) return {};
  if (rest.starts_with("+-")) rest.remove_prefix(1);  // As numpy.savetxt once wrote it.
  const auto second = take_real(rest, decimal);
  if (!second || rest != "j") return {};
  return std::complex(*first, *second);
}

}  // namespace tercet::io
