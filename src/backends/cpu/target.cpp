#include "backends/cpu/target.hpp"

#include <cstdlib>
#include <string>

#include "backends/cpu/simd.hpp"
#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::cpu {
namespace {

Target target_from_environment() {
  const std::vector<Target> supported = supported_targets();
  const char* wanted = std::getenv("TERCET_CPU_TARGET");
  if (wanted == nullptr || *wanted == '\0') return supported.front();
  std::string choices;
  for (const Target target : supported) {
    if (name(target) == wanted) return target;
    choices += text("{}{}", choices.empty() ? "" : ", ", name(target));
  }
  throw DeviceError(
      text("cpu is not available: TERCET_CPU_TARGET is '{}', but this processor runs "
           "only {}",
           wanted, choices));
}

}  // namespace

std::string_view name(Target target) {
  if (target == Target::baseline) return HWY_ARCH_ARM ? "neon" : "baseline";
  return target == Target::avx2 ? "avx2" : "avx512";
}

std::vector<Target> supported_targets() {
  const std::int64_t runnable = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<Target> targets;
  if ((runnable & HWY_AVX3) != 0) targets.push_back(Target::avx512);
  if ((runnable & HWY_AVX2) != 0) targets.push_back(Target::avx2);
  targets.push_back(Target::baseline);
  return targets;
}

Target chosen_target() {
  static const Target target = target_from_environment();
  return target;
}

}  // namespace tercet::cpu
