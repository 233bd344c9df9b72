// Device memory, and arrays that lie in it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "core/layout.hpp"
#include "tercet/dtype.hpp"

namespace tercet {

/// A run of one device's memory. Its owner's destructor gives the memory back.
struct Buffer {
  /// An address on the CPU and on CUDA; a `WGPUBuffer` on WebGPU.
  void* handle = nullptr;
  /// The bytes in use. Memory from the allocator goes on to a multiple of 64; outside memory may
  /// end here, and is aligned only to its elements.
  std::int64_t bytes = 0;
  /// How many holders outside Tercet can read and write the memory now.
  std::atomic<int> outside_holders = 0;
  bool read_only = false;

  [[nodiscard]] bool is_shared_outside() const { return outside_holders.load() > 0; }
};

using BufferPtr = std::shared_ptr<Buffer>;

/// Elements that have been computed, or room for them.
struct Array {
  BufferPtr buffer = {};
  DType dtype = float32;
  Layout layout = {};

  [[nodiscard]] std::int64_t length(int axis) const { return layout.shape[axis]; }
  [[nodiscard]] std::int64_t stride(int axis) const { return layout.strides[axis]; }
  [[nodiscard]] std::int64_t size() const { return layout.size(); }

  /// The first element, on a device whose memory has addresses.
  template <class T>
  [[nodiscard]] T* data() const {
    void* first = static_cast<std::byte*>(buffer->handle) + (layout.offset * itemsize(dtype));
    return static_cast<T*>(first);
  }
};

/// The bytes of a contiguous array in the host's memory.
inline std::span<std::byte> host_bytes(const Array& array) {
  return {array.data<std::byte>(), static_cast<std::size_t>(array.size() * itemsize(array.dtype))};
}

}  // namespace tercet
