// State that a forked child must not inherit.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>

namespace tercet {

/// The one `T` of this process, made on first use and never destroyed. A forked child makes its
/// own, since the parent's may be locked by, or wait for, threads that the child does not have.
template <class T>
T& per_process() {
  static std::atomic<T*> instance = nullptr;
  T* known = instance.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  pthread_atfork(nullptr, nullptr, [] { instance = nullptr; });
  auto made = std::make_unique<T>();
  return instance.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

}  // namespace tercet
