// What WebGPU does not tell of a device, and a kernel can find out.
#pragma once

#include "backends/gpu/gpu_backend.hpp"

namespace tercet::webgpu {

struct Findings {
  bool fuses = false;            ///< `fma` rounds once.
  bool converts_halves = false;  ///< The backend's present conversions of float16 are right.
  int subgroup_size = 0;         ///< As in `gpu::Limits`.
};

[[nodiscard]] Findings probe(gpu::GpuBackend& backend, bool has_subgroups);

}  // namespace tercet::webgpu
