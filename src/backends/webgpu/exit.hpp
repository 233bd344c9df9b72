// Finishing queued work before the process ends.
//
// The handlers that `exit` runs take the driver apart under the work that it is still doing.
#pragma once

#include <functional>

namespace tercet::webgpu {

/// Has `exit` call `drain`, before the handlers that have been registered so far.
void drain_at_exit(std::function<void()> drain);

/// Has the calling thread call every such `drain` when it ends, or calls `exit`, which is before
/// any handler. Lavapipe needs that: it compiles a kernel as it first runs it, and its compiler
/// goes on registering handlers.
void drain_when_this_thread_ends();

}  // namespace tercet::webgpu
