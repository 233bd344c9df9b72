#include "backends/webgpu/api.hpp"

#include <utility>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::webgpu {
namespace {

/// wgpu-native reports an error during the call that causes it, on the caller's thread. This is a
/// plain pointer so that it still works in the destructors that run at exit.
thread_local std::string* first_error = nullptr;

template <class Kind>
void keep_error(const WGPUDevice* /*device*/, Kind /*kind*/, WGPUStringView message,
                void* /*unused*/, void* /*unused*/) {
  if (first_error == nullptr) first_error = new std::string(from_view(message));
}

}  // namespace

std::string_view from_view(WGPUStringView view) {
  if (view.data == nullptr) return {};
  return view.length == WGPU_STRLEN ? std::string_view(view.data)
                                    : std::string_view(view.data, view.length);
}

WGPUUncapturedErrorCallbackInfo error_keeper() { return {.callback = keep_error}; }

WGPUDeviceLostCallbackInfo loss_keeper() {
  return {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = keep_error};
}

std::optional<std::string> take_error() {
  const std::unique_ptr<std::string> error(std::exchange(first_error, nullptr));
  return error ? std::optional(std::move(*error)) : std::nullopt;
}

void check(std::string_view action) {
  if (const auto error = take_error()) {
    throw DeviceError(text("WebGPU failed to {}: {}", action, *error));
  }
}

Owned<WGPUBuffer> create_buffer(WGPUDevice device, std::int64_t bytes, WGPUBufferUsage usage) {
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = static_cast<std::uint64_t>(bytes)};
  Owned<WGPUBuffer> buffer(wgpuDeviceCreateBuffer(device, &descriptor));
  if (take_error()) buffer.reset();
  return buffer;
}

}  // namespace tercet::webgpu
