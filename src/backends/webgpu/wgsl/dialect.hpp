// Printing a GPU kernel as WGSL.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "backends/webgpu/wgsl/target.hpp"
#include "kernel/program.hpp"

namespace tercet::webgpu {

/// The groups of a dispatch are laid out in rows of this many, since an axis ends at 65535.
inline constexpr std::uint32_t groups_per_row = 32768;

/// The start of binding 0, a uniform buffer. The kernel's arguments follow, in 8 bytes each.
struct LaunchHeader {
  std::uint64_t zero = 0;         ///< See `guards.hpp`.
  std::uint64_t first_group = 0;  ///< The number of the dispatch's first group.
};

/// `pages` says how many bindings each input and output takes.
[[nodiscard]] std::string print_wgsl(std::string_view name, const ir::Program& kernel,
                                     std::span<const int> pages, const Target& target);

}  // namespace tercet::webgpu
