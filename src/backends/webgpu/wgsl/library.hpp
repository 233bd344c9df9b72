// The WGSL functions that stand in for built-in ones whose results WGSL leaves open.
#pragma once

#include <string>
#include <string_view>

#include "backends/webgpu/wgsl/target.hpp"

namespace tercet::webgpu {

/// The definitions that `source` needs. A function on floats ends in its type: `divide_f32`.
[[nodiscard]] std::string library_for(std::string_view source, const Target& target);

}  // namespace tercet::webgpu
