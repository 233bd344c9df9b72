// Cutting a line of a table into fields, and reading those as numbers.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tercet/scalar.hpp"

namespace tercet::io {

/// As a delimiter, any run of spaces and tabs.
inline constexpr char blanks = ' ';

/// Replaces `fields` with those of `line`, without their blanks and quotes, up to a comment and
/// without the empty ones at the end. False if a quote is left open.
[[nodiscard]] bool split_fields(std::string_view line, char delimiter,
                                std::vector<std::string_view>& fields);

/// The delimiter of a table that starts with this row. A comma has to be beyond doubt.
[[nodiscard]] char find_delimiter(std::string_view line, char decimal);

/// Whether `word` is one number with a decimal comma or with grouped digits: "1,5" or "1,234.5".
[[nodiscard]] bool has_number_comma(std::string_view word);

/// Whether `word` could be an integer whose digits `mark` groups in threes.
[[nodiscard]] bool is_grouped_integer(std::string_view word, char mark);

/// Each is unset unless all of `field` is such a number.
[[nodiscard]] std::optional<Scalar> parse_integer(std::string_view field);
[[nodiscard]] std::optional<Scalar> parse_real(std::string_view field, char decimal);
[[nodiscard]] std::optional<Scalar> parse_complex(std::string_view field, char decimal);

}  // namespace tercet::io
