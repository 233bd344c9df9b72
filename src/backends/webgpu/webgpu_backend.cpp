// The WebGPU backend: the library's entry point, and the device that it opens.
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "backends/gpu/fourier.hpp"
#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/linalg/factorizations.hpp"
#include "backends/registry.hpp"
#include "backends/webgpu/adapters.hpp"
#include "backends/webgpu/custom.hpp"
#include "backends/webgpu/exit.hpp"
#include "backends/webgpu/pipeline.hpp"
#include "backends/webgpu/probe.hpp"
#include "backends/webgpu/queue.hpp"
#include "backends/webgpu/stopwatch.hpp"
#include "backends/webgpu/wgsl/dialect.hpp"
#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::webgpu {
namespace {

/// A kernel, and its variants for bindings that take several pages.
struct PagedKernel final : gpu::Kernel {
  ir::Program program;
  std::shared_ptr<const Pipeline> plain;
  mutable std::mutex mutex;
  mutable std::map<Pages, std::shared_ptr<const Pipeline>> variants;
};

/// WebGPU does not tell how large a device is, so this goes by its kind.
int resident_groups(const Adapter& adapter) {
  if (adapter.is_software()) return 16;
  return adapter.type == WGPUAdapterType_DiscreteGPU ? 1024 : 128;
}

gpu::Limits limits_of(const Adapter& adapter, const WGPULimits& limits) {
  const auto longest = static_cast<std::int64_t>(limits.maxStorageBufferBindingSize);
  return {.max_bindings = static_cast<int>(limits.maxStorageBuffersPerShaderStage),
          .max_binding_bytes = longest - (longest % gpu::binding_alignment),
          .shared_bytes = static_cast<int>(limits.maxComputeWorkgroupStorageSize),
          .resident_groups = resident_groups(adapter)};
}

WGPUBuffer handle_of(const Buffer& buffer) { return static_cast<WGPUBuffer>(buffer.handle); }

class WebGpuBackend final : public gpu::GpuBackend {
 public:
  WebGpuBackend(int index, const Adapter& adapter)
      : GpuBackend({DeviceKind::webgpu, index}),
        software_(adapter.is_software()),
        device_(open_device(adapter)),
        info_{.name = adapter.name, .has_64_bit = device_.has_64_bit, .backend = adapter.backend},
        limits_(limits_of(adapter, device_.limits)),
        capabilities_(capabilities_within(limits_)),
        target_{.has_64_bit = device_.has_64_bit,
                .converts_halves = device_.has_halves,  // Until the probe has tried them.
                .page_bytes = limits_.max_binding_bytes},
        queue_(device_.handle.get(), software_),
        binder_(device_.handle.get(), queue_.uniforms(), target_.page_bytes) {
    capabilities_.max_buffer_bytes = static_cast<std::int64_t>(device_.limits.maxBufferSize);
    const Findings findings = probe(*this, device_.has_subgroups);
    // A baseline device stands for the weakest GPU, which need not fuse.
    target_.fuses = findings.fuses && !device_.baseline;
    target_.converts_halves &= findings.converts_halves;
    limits_.subgroup_size = findings.subgroup_size;
    info_ = with_limits(info_);
    tally().launches = tally().compilations = 0;
    allocator().reset_peak();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] const Capabilities& capabilities() const override { return capabilities_; }
  [[nodiscard]] const gpu::Limits& limits() const override { return limits_; }

  void upload(Buffer& buffer, std::span<const std::byte> bytes) override {
    queue_.upload(handle_of(buffer), bytes);
  }
  void download(const Buffer& buffer, std::int64_t offset, std::span<std::byte> bytes) override {
    queue_.download(handle_of(buffer), offset, bytes);
  }
  void clear(Buffer& buffer) override { queue_.clear(handle_of(buffer), buffer.bytes); }
  void flush() override { queue_.flush(); }

  void synchronize() override { queue_.synchronize(); }

  [[nodiscard]] std::shared_ptr<Stopwatch> start_stopwatch() override {
    return make_stopwatch(device_.handle.get(), queue_);
  }

  [[nodiscard]] Factorizations* factorizations() override { return &factorizations_; }

  [[nodiscard]] void* native_device() override { return device_.handle.get(); }
  [[nodiscard]] void* native_stream() override { return queue_.submit_now(); }

  [[nodiscard]] bool fourier(const Fourier& request) override { return fourier_.run(request); }
  [[nodiscard]] bool run_custom(const CustomLaunch& launch) override {
    if (software_) drain_when_this_thread_ends();
    return custom_.run(launch);
  }

  /// Waits for the work so far, and tells whether it could.
  bool drain() noexcept {
    if (getpid() != process_) return false;  // A forked child has none of the driver's threads.
    try {
      queue_.synchronize();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

 private:
  void* acquire(std::int64_t bytes) override {
    const WGPUBufferUsage usage =
        WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
    return create_buffer(device_.handle.get(), bytes, usage).release();
  }

  void release(void* handle, std::int64_t /*bytes*/) noexcept override {
    // Queued work would hold on to the memory, and the allocator is about to ask for it.
    if (!drain()) return;
    binder_.forget();
    wgpuBufferRelease(static_cast<WGPUBuffer>(handle));
  }

  [[nodiscard]] std::string print(const char* name, const ir::Program& kernel) const override {
    return print_wgsl(name, kernel, single_pages(kernel), target_);
  }

  std::shared_ptr<const gpu::Kernel> compile(const char* name, const ir::Program& kernel) override {
    auto compiled = std::make_shared<PagedKernel>();
    compiled->program = kernel;
    compiled->plain = compile_variant(name, kernel, single_pages(kernel));
    return compiled;
  }

  std::shared_ptr<const Pipeline> compile_variant(const char* name, const ir::Program& kernel,
                                                  const Pages& pages) {
    const int bindings = std::reduce(pages.begin(), pages.end());
    if (bindings > limits_.max_bindings) {
      throw DeviceError(
          text("{}: its buffers take {} bindings of at most {} bytes, and {} allows a kernel {} "
               "(maxStorageBuffersPerShaderStage); work on smaller tensors",
               name, bindings, target_.page_bytes, device(), limits_.max_bindings));
    }
    return compile_pipeline(device_.handle.get(), name, kernel, pages, target_);
  }

  std::shared_ptr<const Pipeline> variant_for(const PagedKernel& kernel,
                                              const gpu::Dispatch& dispatch) {
    const auto fits = [&](const gpu::Binding& bound) { return bound.bytes <= target_.page_bytes; };
    if (std::ranges::all_of(dispatch.bindings, fits)) return kernel.plain;
    const Pages pages = binder_.pages(dispatch.bindings);
    const std::scoped_lock lock(kernel.mutex);
    auto& variant = kernel.variants[pages];
    if (!variant) {
      variant = compile_variant(dispatch.key.name, kernel.program, pages);
      ++tally().compilations;
    }
    return variant;
  }

  void enqueue(const gpu::Kernel& kernel, const gpu::Dispatch& dispatch) override {
    if (software_) drain_when_this_thread_ends();
    auto pipeline = variant_for(static_cast<const PagedKernel&>(kernel), dispatch);
    queue_.dispatch(binder_.bind(std::move(pipeline), dispatch.bindings), dispatch.groups,
                    dispatch.arguments);
  }

  pid_t process_ = getpid();
  bool software_;
  OpenDevice device_;
  DeviceInfo info_;
  gpu::Limits limits_;
  Capabilities capabilities_;
  Target target_;
  Queue queue_;
  Binder binder_;
  CustomKernels custom_{*this, device_.handle.get(), queue_, binder_};
  gpu::GpuFactorizations factorizations_{*this};
  gpu::FourierTransforms fourier_{*this};
};

int device_count() { return static_cast<int>(adapters().size()); }

Backend* open(int index) {
  auto* backend = new WebGpuBackend(index, adapters()[index]);
  drain_at_exit([backend] { backend->drain(); });
  return backend;
}

}  // namespace
}  // namespace tercet::webgpu

const tercet::Plugin* tercet_plugin() {
  static constexpr tercet::Plugin plugin{.device_count = tercet::webgpu::device_count,
                                         .open = tercet::webgpu::open};
  return &plugin;
}
