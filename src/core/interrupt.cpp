#include "core/interrupt.hpp"

#include <atomic>

#include "tercet/interrupt.hpp"

namespace tercet {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;
thread_local bool interrupts_are_held = false;

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void InterruptPoll::operator()() {
  const auto check = interrupt_check.load();
  if (check == nullptr || interrupts_are_held) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_ < std::chrono::milliseconds(100)) return;
  last_ = now;
  check();
}

Uninterruptible::Uninterruptible() : held_(interrupts_are_held, true) {}

}  // namespace tercet
