// The thread pool.
//
// What a task computes may depend on its number, never on the thread that runs it. Where the cut
// into tasks changes the rounding, it is made from the shapes alone, by `fixed_task_count`.
#pragma once

#include <algorithm>
#include <cstdint>

#include "tercet/device.hpp"

namespace tercet {

/// The half-open run of numbers from `first` up to `last`.
struct Range {
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] std::int64_t size() const { return last - first; }
};

/// Piece `index` of `count` things that are cut into `pieces` as evenly as can be.
constexpr Range share(std::int64_t count, std::int64_t pieces, std::int64_t index) {
  const std::int64_t size = count / pieces;
  const std::int64_t longer = count % pieces;
  return {.first = (index * size) + std::min(index, longer),
          .last = ((index + 1) * size) + std::min(index + 1, longer)};
}

/// Work is counted in bytes that pass through a core. Less than this is not worth a thread.
inline constexpr std::int64_t task_work = std::int64_t{1} << 19;

/// How many of `count` things of `work_each` are worth running side by side; at least 1.
constexpr std::int64_t worthwhile_tasks(std::int64_t count, std::int64_t work_each) {
  const std::int64_t grain = task_work / std::clamp<std::int64_t>(work_each, 1, task_work);
  return std::max<std::int64_t>(count / grain, 1);
}

/// The same, but no more than keep a large machine busy.
constexpr std::int64_t fixed_task_count(std::int64_t count, std::int64_t work_each) {
  return std::min<std::int64_t>(worthwhile_tasks(count, work_each), 128);
}

using TaskFunction = void (*)(const void* context, std::int64_t task);

void run_on_pool(std::int64_t tasks, TaskFunction function, const void* context);

/// Calls `body(task)` for each task below `tasks`, and returns when all have. They start in order.
/// The caller takes part, and runs them all if the pool is busy. If tasks throw, so does this.
template <class Body>
void run_tasks(std::int64_t tasks, const Body& body) {
  if (tasks == 1) {
    body(0);
    return;
  }
  const TaskFunction call = [](const void* context, std::int64_t task) {
    (*static_cast<const Body*>(context))(task);
  };
  run_on_pool(tasks, call, &body);
}

/// Calls `body(range)` on ranges that cover `count` things. The cuts vary with the thread count.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t work_each, const Body& body) {
  // Several tasks for each thread, so that one that is slow to start or is preempted delays little.
  constexpr std::int64_t tasks_per_thread = 16;
  std::int64_t tasks = worthwhile_tasks(count, work_each);
  if (tasks > 1) {
    // And none so long that an interrupt would wait for it.
    constexpr std::int64_t longest_task = 1024;
    const std::int64_t to_stay_short = worthwhile_tasks(count, work_each / longest_task);
    tasks = std::min(tasks, std::max(tasks_per_thread * get_num_threads(), to_stay_short));
  }
  run_tasks(tasks, [&](std::int64_t task) { body(share(count, tasks, task)); });
}

/// Sends idle threads to sleep at once, to leave the cores to another library's threads.
void rest_pool();

}  // namespace tercet
