// Finding WebGPU's adapters, and opening a device on one.
#pragma once

#include <string>
#include <vector>

#include "backends/webgpu/api.hpp"

namespace tercet::webgpu {

struct Adapter {
  WGPUAdapter handle = nullptr;
  std::string name;
  std::string backend;  ///< The graphics API beneath.
  WGPUAdapterType type = WGPUAdapterType_Unknown;
  std::uint32_t vendor = 0;

  [[nodiscard]] bool is_software() const { return type == WGPUAdapterType_CPU; }
};

/// The GPUs, discrete ones first; where there is none, the software adapters.
[[nodiscard]] const std::vector<Adapter>& adapters();

struct OpenDevice {
  Owned<WGPUDevice> handle;
  WGPULimits limits = {};
  bool baseline = false;  ///< It has the specification's default limits and no optional feature.
  bool has_64_bit = false;
  /// It computes in float16. Without that, wgpu may refuse `pack2x16float`.
  bool has_halves = false;
  /// It has subgroups, of one size in every kernel.
  bool has_subgroups = false;
};

/// A device with all that `adapter` offers, or a baseline one if `TERCET_WEBGPU_BASELINE` is 1.
/// @throws DeviceError
[[nodiscard]] OpenDevice open_device(const Adapter& adapter);

}  // namespace tercet::webgpu
