// Running fused programs, tile by tile.
#pragma once

#include <cstdint>

#include "backends/cpu/fused/routine.hpp"
#include "backends/primitives.hpp"

namespace tercet::cpu {

/// One thread runs a staged row and keeps its values, which up to here fit a second-level cache.
inline constexpr std::int64_t max_staged_row = std::int64_t{1} << 16;

void interpret(const Routine& routine, const Launch& launch);

}  // namespace tercet::cpu
