// Abandoning a long computation on the CPU.
#pragma once

namespace tercet {

/// Has a thread that waits for a long CPU kernel call `check` about ten times a second. If that
/// throws, the exception leaves the call that started the kernel, and every tensor is as it was
/// before. A write that has begun is not interrupted. Null removes the check.
void set_interrupt_check(void (*check)());

}  // namespace tercet
