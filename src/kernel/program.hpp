// Programs in the scalar IR.
//
// A *fused program* says what to compute at each point of a domain, and is what the fuser hands to
// a backend. A *GPU kernel* says what each thread of a group does, and is what the GPU backends
// print as source. Neither holds a size or a scalar of the user's: those are arguments.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernel/instructions.hpp"

namespace tercet::ir {

/// Constants for `lookup` and `polynomial`.
struct Table {
  Type type = Type::u32;
  std::vector<std::uint64_t> bits = {};

  friend bool operator==(const Table&, const Table&) = default;
};

enum class Role : std::uint8_t {
  input,     ///< Read by `input`.
  indexed,   ///< Read by `input_at`.
  output,    ///< Written at every point, once.
  position,  ///< No memory: only `position` uses it. Its dtype is int32 or int64.
};

/// Something that a fused program reaches through strides over its domain.
struct Operand {
  DType dtype = float32;
  Role role = Role::input;
  Level level = Level::outer;  ///< `outer` if its strides along the inner axes are all 0.
  /// The program has one output and no reduction, and that output overwrites this input, element
  /// for element. Both are marked.
  bool in_place = false;

  friend bool operator==(const Operand&, const Operand&) = default;
};

enum class Space : std::uint8_t {
  input,   ///< A binding that is only read, and that nothing writes during the launch.
  output,  ///< A binding that may be read and written.
  shared,  ///< Belongs to the group, and starts with any contents.
  local,   ///< Belongs to the thread, and starts with any contents.
};

/// An array that a GPU kernel indexes. Inputs and outputs are bound in the order of declaration.
struct Memory {
  Space space = Space::input;
  DType dtype = float32;   ///< Not complex. Shared and local ones have at least 32 bits.
  std::int64_t count = 0;  ///< Elements, if shared or local.

  friend bool operator==(const Memory&, const Memory&) = default;
};

struct Program {
  std::vector<Instruction> code;
  std::vector<Table> tables;
  std::vector<Type> arguments;  ///< Not boolean. A launch gives each as zero-extended bits.

  // Of a fused program.
  std::vector<Operand> operands;

  // Of a GPU kernel.
  std::vector<Memory> memories;
  int group_size = 0;

  [[nodiscard]] bool uses(Op op) const;

  /// Whether a reduction's result is used along the row again, so that rows have to stay whole.
  [[nodiscard]] bool is_staged() const;

  friend bool operator==(const Program&, const Program&) = default;
};

[[nodiscard]] std::uint64_t hash(const Program& program);

/// Gives each instruction of a fused program its level and stage. A region, and the variables that
/// it uses, get one level and one stage throughout, and a variable is never uniform. So a backend
/// can run, for each stage in turn, the instructions of each level in their order:
///
///     uniform | outer 0 | inner 0 | reduce and outer 1 | inner 1 | reduce and outer 2 | ...
///
/// A `reduce` is `outer`, one stage after its argument, which may be of any level.
void schedule(Program& program);

/// A listing for people.
[[nodiscard]] std::string to_string(const Program& program);

}  // namespace tercet::ir
