// Printing a GPU kernel as CUDA C++.
#pragma once

#include <string>
#include <string_view>

#include "backends/gpu/gpu_backend.hpp"

namespace tercet::cuda {

/// What the kernels for a card that holds `resident_threads` at once may use.
[[nodiscard]] gpu::Limits kernel_limits(int resident_threads);

/// A source that includes no header. The kernel's parameters are a pointer for each input and
/// output, and then its arguments.
[[nodiscard]] std::string print_cuda(std::string_view name, const ir::Program& kernel);

}  // namespace tercet::cuda
