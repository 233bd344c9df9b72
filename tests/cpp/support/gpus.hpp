// Running hand-written kernels on the GPUs under test.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <span>
#include <vector>

#include "backends/gpu/gpu_backend.hpp"
#include "backends/registry.hpp"
#include "support/devices.hpp"

namespace tercet::test {

/// Runs `body` for each test device that is a GPU, and skips the test if there is none.
inline void for_each_gpu(const std::function<void(gpu::GpuBackend&)>& body) {
  bool found = false;
  for (const Device device : test_devices()) {
    if (device.kind() == DeviceKind::cpu) continue;
    SCOPED_TRACE(to_string(device));
    body(dynamic_cast<gpu::GpuBackend&>(backend_of(device)));
    found = true;
  }
  if (!found) GTEST_SKIP() << "no GPU is under test";
}

template <class T>
BufferPtr buffer_of(Backend& backend, const std::vector<T>& values) {
  BufferPtr buffer = backend.allocate(std::ssize(std::as_bytes(std::span(values))));
  backend.upload(*buffer, std::as_bytes(std::span(values)));
  return buffer;
}

template <class T>
BufferPtr zeroed_buffer(Backend& backend, std::int64_t count) {
  BufferPtr buffer = backend.allocate(count * std::int64_t{sizeof(T)});
  backend.clear(*buffer);
  return buffer;
}

template <class T>
std::vector<T> contents(Backend& backend, const Buffer& buffer) {
  std::vector<T> values(buffer.bytes / sizeof(T));
  backend.download(buffer, 0, std::as_writable_bytes(std::span(values)));
  return values;
}

/// The number of a thread among those of all groups.
inline ir::Value global_index(gpu::KernelBuilder& builder) {
  return (builder.group_index() * builder.group_size()) + builder.thread_index();
}

}  // namespace tercet::test
