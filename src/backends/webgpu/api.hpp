// WebGPU's C API, with owned handles and with errors as exceptions.
#pragma once

#include <wgpu.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace tercet::webgpu {

struct Release {
  void operator()(WGPUBindGroup object) const { wgpuBindGroupRelease(object); }
  void operator()(WGPUBindGroupLayout object) const { wgpuBindGroupLayoutRelease(object); }
  void operator()(WGPUBuffer object) const { wgpuBufferRelease(object); }
  void operator()(WGPUCommandBuffer object) const { wgpuCommandBufferRelease(object); }
  void operator()(WGPUCommandEncoder object) const { wgpuCommandEncoderRelease(object); }
  void operator()(WGPUComputePassEncoder object) const { wgpuComputePassEncoderRelease(object); }
  void operator()(WGPUComputePipeline object) const { wgpuComputePipelineRelease(object); }
  void operator()(WGPUDevice object) const { wgpuDeviceRelease(object); }
  void operator()(WGPUPipelineLayout object) const { wgpuPipelineLayoutRelease(object); }
  void operator()(WGPUQueue object) const { wgpuQueueRelease(object); }
  void operator()(WGPUShaderModule object) const { wgpuShaderModuleRelease(object); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline WGPUStringView to_view(std::string_view text) { return {text.data(), text.size()}; }

[[nodiscard]] std::string_view from_view(WGPUStringView view);

/// The callback for a device's errors, which keeps them for `take_error` and `check`. It stands in
/// for WebGPU's error scopes, whose one stack all threads would have to share.
[[nodiscard]] WGPUUncapturedErrorCallbackInfo error_keeper();

/// The same for the loss of a device, on which wgpu-native would otherwise abort.
[[nodiscard]] WGPUDeviceLostCallbackInfo loss_keeper();

/// The first error that this thread's calls have met since it last asked.
[[nodiscard]] std::optional<std::string> take_error();

/// @throws DeviceError, which names the `action`, if there is such an error.
void check(std::string_view action);

/// Null if the device refuses.
[[nodiscard]] Owned<WGPUBuffer> create_buffer(WGPUDevice device, std::int64_t bytes,
                                              WGPUBufferUsage usage);

}  // namespace tercet::webgpu
