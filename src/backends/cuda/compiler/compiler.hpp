// Compiling CUDA C++ at run time, with NVRTC.
#pragma once

#include <string>
#include <string_view>

#include "backends/cuda/compiler/kernel_cache.hpp"

namespace tercet::cuda {

/// The machine code of `source` for an architecture such as 90, from `cache` if it is there.
/// @throws DeviceError, with the compiler's log.
[[nodiscard]] std::string compile_cubin(std::string_view name, const std::string& source,
                                        int architecture, KernelCache& cache);

}  // namespace tercet::cuda
