#include "distributed/watchdog.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "core/text.hpp"
#include "distributed/last_words.hpp"

namespace tercet::distributed {

Watchdog::Watchdog(const char* function, double timeout)
    : thread_([this, function, timeout] {
        constexpr double years = 1e8;  // A longer time would overflow the clock.
        const std::chrono::duration<double> limit(std::min(timeout, years));
        std::unique_lock lock(mutex_);
        if (called_off_.wait_for(lock, limit, [this] { return is_called_off_; })) return;
        say_last_words(
            text("{}: not every rank joined within {} s; ending the job", function, timeout));
        std::_Exit(EXIT_FAILURE);
      }) {}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    is_called_off_ = true;
  }
  called_off_.notify_one();
  thread_.join();
}

}  // namespace tercet::distributed
