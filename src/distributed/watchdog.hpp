// A time limit on a call that cannot be abandoned.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

namespace tercet::distributed {

/// Ends the process if it lives longer than `timeout` seconds, and so the launcher ends the job.
class Watchdog {
 public:
  Watchdog(const char* function, double timeout);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  std::mutex mutex_;
  std::condition_variable called_off_;
  bool is_called_off_ = false;
  std::thread thread_;
};

}  // namespace tercet::distributed
