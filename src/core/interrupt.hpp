// Where the caller's interrupt check may run.
#pragma once

#include <chrono>

#include "core/scoped.hpp"

namespace tercet {

/// Calls the check now and then during one long piece of work.
class InterruptPoll {
 public:
  /// Called where the work can be abandoned.
  void operator()();

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// While one lives, the calling thread is not interrupted: it holds a lock that the check might
/// wait for, or it is changing a tensor.
class Uninterruptible {
 public:
  Uninterruptible();

 private:
  Scoped<bool> held_;
};

}  // namespace tercet
