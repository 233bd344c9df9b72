// What other algorithms use of the scan's kernels.
#pragma once

#include "backends/gpu/gpu_backend.hpp"

namespace tercet::gpu {

/// Merges the contiguous `[outer, n, inner]` along its middle axis into `result`, in blocks.
void fold_columns(GpuBackend& backend, const Array& input, const Array& result, ir::Combine how);

}  // namespace tercet::gpu
