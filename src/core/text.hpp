// Formatting for messages and kernel source.
#pragma once

#include <format>
#include <string>
#include <string_view>

#include "tercet/format.hpp"

namespace tercet {

std::string format_text(std::string_view pattern, std::format_args arguments);

/// `std::format`, with the formatting code compiled once instead of in every file.
template <class... Arguments>
[[nodiscard]] std::string text(std::format_string<const Arguments&...> pattern,
                               const Arguments&... arguments) {
  return format_text(pattern.get(), std::make_format_args(arguments...));
}

}  // namespace tercet
