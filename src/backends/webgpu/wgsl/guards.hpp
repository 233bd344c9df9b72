// Keeping a shader compiler from rearranging floating-point arithmetic.
//
// WGSL lets a driver reassociate, contract, and assume that there is no NaN, infinity or signed
// zero. It can do none of that across a *guard*, which adds to a float's bits a zero that arrives
// at run time. A guard costs one integer instruction, so values take one only where a rewrite could
// reach across, and chains of fused multiply-adds take none.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/webgpu/wgsl/target.hpp"
#include "kernel/program.hpp"

namespace tercet::webgpu {

class Guards {
 public:
  Guards(const ir::Program& kernel, const Target& target);

  /// Whether the result of the instruction `id` is guarded where it is defined.
  [[nodiscard]] bool on_result(int id) const;

  /// Whether `user` guards the value `id` as it takes it.
  [[nodiscard]] bool on_use(const ir::Instruction& user, int id) const;

  /// Whether a constant invites folding, or is one that WGSL cannot write.
  [[nodiscard]] static bool on_constant(ir::Type type, std::uint64_t bits);

 private:
  [[nodiscard]] bool is_fused(ir::Op op) const;
  [[nodiscard]] bool spread_exposure(std::vector<bool>& exposed_memories);

  const ir::Program& kernel_;
  bool fuses_;
  std::vector<bool> only_written_;  ///< The value goes to outputs and nowhere else.
  std::vector<bool> exposed_;       ///< The compiler may see arithmetic behind the value.
};

}  // namespace tercet::webgpu
