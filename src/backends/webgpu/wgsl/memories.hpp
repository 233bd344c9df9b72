// A kernel's memories in WGSL, which has no integers narrower than 32 bits, no casts between
// pointers, and a limit on the length of a binding.
#pragma once

#include <span>
#include <string>

#include "backends/webgpu/wgsl/target.hpp"
#include "kernel/program.hpp"

namespace tercet::webgpu {

/// The function that carries out a `load`, a `store` or an `atomic`. It takes the index as a u32,
/// and then the value, if there is one.
[[nodiscard]] std::string accessor_name(const ir::Instruction& access);

/// Declares the memories of `kernel`, and the accessors that it calls. `pages` says how many
/// bindings each input and output takes; they are numbered from 1.
[[nodiscard]] std::string declare_memories(const ir::Program& kernel, std::span<const int> pages,
                                           const Target& target);

}  // namespace tercet::webgpu
