// The instruction sets that the CPU's kernels are compiled for.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tercet::cpu {

/// `baseline` is what the whole library is compiled for: SSE2 on x86-64, and on Arm, where it is
/// called "neon", NEON.
enum class Target : std::uint8_t { avx512, avx2, baseline };

/// The name by which `TERCET_CPU_TARGET` knows it.
[[nodiscard]] std::string_view name(Target target);

/// Those that this processor runs, the fastest first.
[[nodiscard]] std::vector<Target> supported_targets();

/// The one that `TERCET_CPU_TARGET` names, else the fastest.
/// @throws DeviceError if it names one that this processor does not run.
[[nodiscard]] Target chosen_target();

}  // namespace tercet::cpu
