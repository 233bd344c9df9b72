// The CPU's primitives other than fused programs. `backends/primitives.hpp` says what each does.
#pragma once

#include <atomic>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "backends/backend.hpp"

namespace tercet::cpu {

// Those that take the backend get their results or large temporaries from its allocator.
void scan(const Scan& request);
void sort(Backend& backend, const Sort& request);
void scatter(Backend& backend, const Scatter& request);
[[nodiscard]] bool has_matmul(DType dtype, const MatmulShape& shape);
void matmul(const Matmul& request);
[[nodiscard]] Merged merge(Backend& backend, const Merge& request);
void sparse_matmul(const SparseMatmul& request);

/// Records a failed check in the `Status` that `status` holds, unless it has one.
inline void report_failure(const Buffer& status, std::uint32_t check, std::int64_t index) {
  auto& record = *static_cast<Status*>(status.handle);
  if (std::atomic_ref(record.claimed).exchange(1) != 0) return;
  record.failed_check = check + 1;
  record.index = index;
}

/// Calls `visit(T{})` with the type `T` in which the wide `dtype` is added and multiplied. Integers
/// are unsigned, so that they wrap.
template <class Visit>
void with_arithmetic_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case float32: return visit(float{});
    case float64: return visit(double{});
    case complex64: return visit(std::complex<float>{});
    case complex128: return visit(std::complex<double>{});
    default: return itemsize(dtype) == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
  }
}

/// Calls `visit(T{})` with the type `T` of the wide, real `dtype`.
template <class Visit>
void with_real_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case float32: return visit(float{});
    case float64: return visit(double{});
    case int32: return visit(std::int32_t{});
    case int64: return visit(std::int64_t{});
    default: return itemsize(dtype) == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
  }
}

template <class Visit>
auto with_index_type(DType dtype, const Visit& visit) {
  return dtype == int32 ? visit(std::int32_t{}) : visit(std::int64_t{});
}

/// The product by the textbook formula, as every device computes it. `std::complex` would call a
/// slow routine that rescues infinities.
template <class T>
T times(T a, T b) {
  if constexpr (std::is_arithmetic_v<T>) {
    return a * b;
  } else {
    return {(a.real() * b.real()) - (a.imag() * b.imag()),
            (a.real() * b.imag()) + (a.imag() * b.real())};
  }
}

}  // namespace tercet::cpu
