// Highway, set up for the targets of `target.hpp`.
//
// A file of SIMD code includes this, defines HWY_TARGET_INCLUDE as its own path, and includes
// <hwy/foreach_target.h>, which compiles it once for each target, in the namespace HWY_NAMESPACE.
#pragma once

#define HWY_DISABLED_TARGETS                                                                    \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_NEON | \
   HWY_NEON_BF16 | HWY_ALL_SVE | HWY_RVV)

#include <hwy/targets.h>

#include <type_traits>

#include "backends/cpu/target.hpp"

namespace tercet::cpu {

/// A target that was not compiled has a null pointer.
template <class Function>
Function for_chosen_target(Function baseline, std::type_identity_t<Function> avx2,
                           std::type_identity_t<Function> avx512) {
  const Target target = chosen_target();
  if (target == Target::baseline) return baseline;
  return target == Target::avx2 ? avx2 : avx512;
}

}  // namespace tercet::cpu

/// The chosen target's version of a function. Highway's own dispatch would do, but forcing a target
/// there forces it on every library in the process.
#define TERCET_DISPATCH(function)                                              \
  for_chosen_target(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                    HWY_CHOOSE_AVX3(function))
