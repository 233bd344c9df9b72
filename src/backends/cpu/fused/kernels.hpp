// The kernels that steps are made of. Below, `a` to `c` are a step's arguments and `n` is its
// immediate. A result may share its register with an argument.
#pragma once

#include <cstdint>

#include "backends/cpu/fused/routine.hpp"

namespace tercet::cpu {

// arithmetic.cpp

/// For an instruction from `add` to `to_half`, other than a `convert` or `bitcast` that keeps the
/// bits. `from` is the type of its last argument.
[[nodiscard]] Kernel arithmetic_kernel(ir::Op op, ir::Type type, ir::Type from);

// transfers.cpp

enum class Transfer : std::uint8_t {
  load,        ///< As `input`.
  load_at_32,  ///< As `input_at`, with displacements of i32,
  load_at_64,  ///< or of i64.
  position,
  store,       ///< As `output`.
  store_both,  ///< As the `output`s of both parts, `a` and `b`.
  expand,      ///< `a`, which has a lane for each row, at each lane of the inner tile. The result
               ///< may refer to `a`, which has to outlive it.
};

/// `dtype` is that of the operand, or the one that stores `a`.
[[nodiscard]] Kernel transfer_kernel(Transfer transfer, DType dtype);

// folds.cpp

[[nodiscard]] Fold fold_function(ir::Combine how, ir::Type type);

// totals.cpp

/// Merges `a` into reduction `n`.
const Step* accumulate(const Step* step, Frame& frame);
/// Reduction `n` of each row, after the last turn.
const Step* total(const Step* step, Frame& frame);

/// How many arrays each reduction needs for `turns`.
[[nodiscard]] int total_levels(std::int64_t turns);
/// What those two kernels do, for use between steps.
void add_to_totals(Frame& frame, int reduction, const std::byte* lanes, RowLayout layout);
void read_totals(const Frame& frame, int reduction, std::byte* destination);

// control.cpp

/// The scalar whose every 64 bits are `n`.
const Step* constant(const Step* step, Frame& frame);
/// Argument `n` of the launch.
const Step* argument(const Step* step, Frame& frame);
const Step* copy(const Step* step, Frame& frame);

/// Goes `n` steps on; the second only if `a` holds at no point of the tile.
const Step* jump(const Step* step, Frame& frame);
const Step* jump_if_none(const Step* step, Frame& frame);
const Step* check(const Step* step, Frame& frame);

/// Lets the next step write its result straight to output `n`, if the tile allows that.
const Step* aim_at_output(const Step* step, Frame& frame);

/// Those that carry an inner value to a later stage: the first comes before the step that computes
/// it, and the second after.
const Step* aim_at_kept(const Step* step, Frame& frame);
const Step* keep(const Step* step, Frame& frame);
const Step* recall(const Step* step, Frame& frame);

// What kernels share, also in control.cpp.

struct Register;

/// 64 bits of lanes that all have the low `bits` of `value`.
[[nodiscard]] constexpr std::uint64_t repeated(std::uint64_t value, int bits) {
  if (bits == 1) return value != 0 ? UINT64_MAX : 0;
  return bits == 32 ? (value & UINT32_MAX) | (value << 32U) : value;
}

/// Makes `result` the scalar that has the low `bits` of `value`.
void set_scalar(Register& result, std::uint64_t value, int bits);

void copy_register(Register& result, const Register& source, int bits, const Frame& frame);

/// The tile's lanes of `value`, which are written to `spare` if it is a scalar.
[[nodiscard]] const std::byte* spread(const Frame& frame, const Register& value, int bits,
                                      std::byte* spare);

/// The first point of the tile at which `condition` is `wanted`, else the tile's count.
[[nodiscard]] int find_lane(const Frame& frame, const Register& condition, bool wanted);

}  // namespace tercet::cpu
