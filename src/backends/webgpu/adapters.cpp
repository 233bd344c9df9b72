#include "backends/webgpu/adapters.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::webgpu {
namespace {

constexpr std::uint32_t nvidia = 0x10de;
constexpr std::uint32_t most_bindings = 64;
constexpr std::uint64_t largest_buffer = std::uint64_t{1} << 52;

WGPUInstance create_instance() {
  // OpenGL would list each card a second time. Any flag at all turns off the default ones, which
  // compile kernels of their own to check indirect dispatches.
  const WGPUInstanceExtras extras{
      .chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
      .backends = WGPUInstanceBackend_Primary,
      .flags = WGPUInstanceFlag_DiscardHalLabels};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  return wgpuCreateInstance(&descriptor);
}

/// The instance lists adapters of these alone.
const char* backend_name(WGPUBackendType type) {
  if (type == WGPUBackendType_Metal) return "Metal";
  return type == WGPUBackendType_D3D12 ? "D3D12" : "Vulkan";
}

Adapter describe(WGPUAdapter handle) {
  WGPUAdapterInfo info{.adapterType = WGPUAdapterType_Unknown};
  wgpuAdapterGetInfo(handle, &info);
  Adapter adapter{.handle = handle,
                  .name = std::string(from_view(info.device)),
                  .backend = backend_name(info.backendType),
                  .type = info.adapterType,
                  .vendor = info.vendorID};
  wgpuAdapterInfoFreeMembers(info);
  if (adapter.is_software()) adapter.name += ", a software adapter";
  return adapter;
}

std::vector<Adapter> find_adapters() {
  static WGPUInstance instance = create_instance();  // It lasts as long as its adapters.
  std::vector<WGPUAdapter> handles(wgpuInstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (handles.empty()) {
    throw DeviceError("no adapter was found; install a Vulkan driver, or lavapipe to use the CPU");
  }
  wgpuInstanceEnumerateAdapters(instance, nullptr, handles.data());
  std::vector<Adapter> found(handles.size());
  std::ranges::transform(handles, found.begin(), describe);
  if (!std::ranges::all_of(found, &Adapter::is_software)) {
    std::erase_if(found, [](const Adapter& adapter) { return adapter.is_software(); });
  }
  std::ranges::stable_sort(found, {}, &Adapter::type);
  return found;
}

bool baseline_is_asked_for() {
  const char* setting = std::getenv("TERCET_WEBGPU_BASELINE");
  return setting != nullptr && std::string_view(setting) == "1";
}

Owned<WGPUDevice> request_device(const Adapter& adapter, const WGPUDeviceDescriptor& descriptor) {
  Owned<WGPUDevice> device;
  std::string refusal;
  const auto receive = [](WGPURequestDeviceStatus /*status*/, WGPUDevice granted,
                          WGPUStringView message, void* device_out, void* refusal_out) {
    static_cast<Owned<WGPUDevice>*>(device_out)->reset(granted);
    *static_cast<std::string*>(refusal_out) = from_view(message);
  };
  // wgpu-native answers before it returns.
  wgpuAdapterRequestDevice(adapter.handle, &descriptor,
                           {.mode = WGPUCallbackMode_AllowSpontaneous,
                            .callback = receive,
                            .userdata1 = &device,
                            .userdata2 = &refusal});
  if (!device) throw DeviceError(text("WebGPU failed to open {}: {}", adapter.name, refusal));
  return device;
}

}  // namespace

const std::vector<Adapter>& adapters() {
  static const auto& found = *new std::vector(find_adapters());
  return found;
}

OpenDevice open_device(const Adapter& adapter) {
  OpenDevice device{.baseline = baseline_is_asked_for()};
  std::vector<WGPUFeatureName> features;
  const auto take = [&](auto name) {
    const auto feature = static_cast<WGPUFeatureName>(name);
    if (device.baseline || wgpuAdapterHasFeature(adapter.handle, feature) == 0) return false;
    features.push_back(feature);
    return true;
  };
  device.has_64_bit = take(WGPUNativeFeature_ShaderF64) && take(WGPUNativeFeature_ShaderInt64);
  device.has_halves = take(WGPUFeatureName_ShaderF16);
  // Other drivers choose a size for each kernel, and wgpu-native does not tell which.
  const bool keeps_one_size = adapter.vendor == nvidia || adapter.is_software();
  device.has_subgroups = keeps_one_size && take(WGPUNativeFeature_Subgroup);
  take(WGPUFeatureName_TimestampQuery);

  wgpuAdapterGetLimits(adapter.handle, &device.limits);
  // A driver that gives all ones for a limit would be asking for the default with it.
  device.limits.maxBufferSize = std::min(device.limits.maxBufferSize, largest_buffer);
  device.limits.maxStorageBuffersPerShaderStage =
      std::min(device.limits.maxStorageBuffersPerShaderStage, most_bindings);
  device.handle =
      request_device(adapter, {.requiredFeatureCount = features.size(),
                               .requiredFeatures = features.data(),
                               .requiredLimits = device.baseline ? nullptr : &device.limits,
                               .deviceLostCallbackInfo = loss_keeper(),
                               .uncapturedErrorCallbackInfo = error_keeper()});
  wgpuDeviceGetLimits(device.handle.get(), &device.limits);
  return device;
}

}  // namespace tercet::webgpu
