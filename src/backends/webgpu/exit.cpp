#include "backends/webgpu/exit.hpp"

#include <atomic>
#include <cstdlib>
#include <utility>

namespace tercet::webgpu {
namespace {

/// A list that needs no lock, which a forked child might find taken.
struct Drain {
  std::function<void()> call;
  const Drain* next = nullptr;
};

std::atomic<const Drain*> latest = nullptr;

void drain_all() {
  for (const Drain* drain = latest; drain != nullptr; drain = drain->next) drain->call();
}

struct ThreadEnd {
  ~ThreadEnd() { drain_all(); }
};

}  // namespace

void drain_at_exit(std::function<void()> drain) {
  auto* entry = new Drain{.call = std::move(drain), .next = latest};
  while (!latest.compare_exchange_weak(entry->next, entry)) {
  }
  std::atexit(drain_all);
}

void drain_when_this_thread_ends() { thread_local const ThreadEnd end; }

}  // namespace tercet::webgpu
