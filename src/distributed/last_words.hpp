// What a rank says before it ends the job.
#pragma once

#include <string>

namespace tercet::distributed {

/// Writes a line to the standard error, after what the program has written so far, and waits up to
/// five seconds for the launcher to read it all. A launcher that is told to end the job may drop
/// what it has not read.
void say_last_words(const std::string& message);

}  // namespace tercet::distributed
