// What the system says of the processor and its memory.
#pragma once

#include <cstdint>
#include <string>

namespace tercet {

[[nodiscard]] std::string processor_name();

/// The cores that the process's affinity and its control groups let it keep busy.
[[nodiscard]] int usable_cores();

[[nodiscard]] std::int64_t physical_memory();

/// The bytes that hold nothing, not even cached files.
[[nodiscard]] std::int64_t unused_memory();
[[nodiscard]] std::int64_t swap_space();

}  // namespace tercet
