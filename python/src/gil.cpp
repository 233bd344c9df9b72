#include "gil.hpp"

#include <unistd.h>

#include <mutex>
#include <utility>
#include <vector>

namespace tercet::python {
namespace {

struct ReleaseQueue {
  std::mutex mutex;
  std::vector<std::function<void()>> releases;
  bool scheduled = false;
  bool stopped = false;
};

ReleaseQueue& release_queue() {
  // Never destroyed, since the library may drop an owner while statics are being destroyed.
  static auto& queue = *new ReleaseQueue;
  return queue;
}

void queue_release(std::function<void()> release) {
  ReleaseQueue& queue = release_queue();
  const std::scoped_lock lock(queue.mutex);
  if (queue.stopped) return;
  queue.releases.push_back(std::move(release));
  if (queue.scheduled) return;
  const auto run = [](void* /*unused*/) {
    run_queued_releases();
    return 0;
  };
  queue.scheduled = Py_AddPendingCall(run, nullptr) == 0;
}

}  // namespace

void ReleasedGil::reacquire() noexcept {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Before 3.14, an exiting interpreter ends a daemon thread here by unwinding it, which would
    // abort the process. Park the thread instead, as later versions do.
    while (true) pause();
  }
}

std::shared_ptr<void> foreign_owner(std::function<void()> release) {
  // Only the main thread runs pending calls, and it may be waiting for this one.
  run_queued_releases();
  return {&release_queue(), [release = std::move(release)](void* /*queue*/) mutable {
            queue_release(std::move(release));
          }};
}

void run_queued_releases() {
  ReleaseQueue& queue = release_queue();
  std::unique_lock lock(queue.mutex);
  const auto releases = std::exchange(queue.releases, {});
  queue.scheduled = false;
  lock.unlock();
  for (const auto& release : releases) release();
}

void stop_queueing_releases() {
  run_queued_releases();
  const std::scoped_lock lock(release_queue().mutex);
  release_queue().stopped = true;
}

}  // namespace tercet::python
