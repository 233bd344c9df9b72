// What the WGSL that is printed for an adapter may count on.
#pragma once

#include <cstdint>

namespace tercet::webgpu {

struct Target {
  bool has_64_bit = false;
  /// `fma` rounds once.
  bool fuses = false;
  /// WGSL's own conversions of float16 are IEEE's. It lets them round either way, flush subnormals,
  /// and give anything for what is not finite.
  bool converts_halves = false;
  /// The longest binding; a multiple of 256.
  std::int64_t page_bytes = 0;
};

}  // namespace tercet::webgpu
