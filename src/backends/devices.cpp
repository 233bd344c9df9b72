// The public functions on devices.
#include <cstdlib>
#include <utility>

#include "backends/registry.hpp"
#include "tercet/device.hpp"

namespace tercet {
namespace {

thread_local std::optional<Device> scoped_device;

}  // namespace

Device default_device() {
  if (scoped_device) return *scoped_device;
  static const Device from_environment = [] {
    const char* name = std::getenv("TERCET_DEVICE");
    return name != nullptr && *name != '\0' ? Device(name) : Device();
  }();
  return from_environment;
}

DeviceScope::DeviceScope(Device device)
    : outer_(std::exchange(scoped_device, backend_of(device).device())) {}

DeviceScope::~DeviceScope() { scoped_device = outer_; }

const DeviceInfo& device_info(Device device) { return backend_of(device).info(); }

void synchronize(Device device) { backend_of(device).synchronize(); }

Counters counters(Device device) {
  const Tally& tally = backend_of(device).tally();
  return {.launches = tally.launches,
          .compilations = tally.compilations,
          .bytes_moved = tally.bytes_moved,
          .host_round_trips = tally.host_round_trips};
}

MemoryStats memory_stats(Device device) {
  Backend& backend = backend_of(device);
  MemoryStats stats = backend.allocator().stats();
  stats.free_bytes = backend.free_memory();
  if (backend.info().memory > 0) stats.total_bytes = backend.info().memory;
  return stats;
}

void reset_peak_memory_stats(Device device) { backend_of(device).allocator().reset_peak(); }

void empty_cache(Device device) { backend_of(device).allocator().empty_cache(); }

}  // namespace tercet
