// The scalar IR's types and its table of instructions.
//
// Every instruction means the same on every device. Floating-point ones follow IEEE 754, rounded to
// the nearest, with two freedoms: WebGPU may flush subnormals, and `fma` and `polynomial` may round
// the product on hardware that has no fused form. Integers wrap.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "tercet/dtype.hpp"

namespace tercet::ir {

/// What a register holds. Narrower and complex dtypes are written in these: see `number.hpp`.
enum class Type : std::uint8_t { boolean, i32, u32, i64, u64, f32, f64 };

constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_signed(Type type) { return type == Type::i32 || type == Type::i64; }
constexpr bool is_unsigned(Type type) { return type == Type::u32 || type == Type::u64; }
constexpr int bit_width(Type type) {
  return type == Type::i64 || type == Type::u64 || type == Type::f64 ? 64 : 32;
}
constexpr Type unsigned_type(Type type) { return bit_width(type) == 64 ? Type::u64 : Type::u32; }
constexpr Type signed_type(Type type) { return bit_width(type) == 64 ? Type::i64 : Type::i32; }

/// The register that a load of `dtype` fills, and a store takes the low bits of. Signed integers
/// are sign-extended; booleans and narrow floats come as their bits; complex numbers by the part.
constexpr Type stored_type(DType dtype) {
  switch (real_dtype(dtype)) {
    case float64: return Type::f64;
    case float32: return Type::f32;
    case int64: return Type::i64;
    case uint64: return Type::u64;
    default: return is_signed_integer(dtype) ? Type::i32 : Type::u32;
  }
}

/// The dtype that stores a register.
constexpr DType storing_dtype(Type type) {
  constexpr std::array dtypes = {bool_, int32, uint32, int64, uint64, float32, float64};
  return dtypes[static_cast<std::size_t>(type)];
}

std::string_view name(Type type);

/// How values are merged by a reduction, a scan, a scatter or an atomic instruction. `min` and
/// `max` give NaN if they meet one. `replace` keeps the later value.
enum class Combine : std::uint8_t { sum, prod, min, max, replace };

/// Below, `a` to `d` are an instruction's arguments and `n` is its `immediate`.
enum class Op : std::uint8_t {
  // Values that are the same in every lane.
  constant,  ///< The bits `n`.
  argument,  ///< Argument `n` of the launch.

  // Arithmetic. Arguments have the type of the result, which is not boolean.
  add,
  subtract,
  multiply,
  divide,         ///< Floats, or unsigned integers. Dividing an integer by 0 gives any value.
  multiply_high,  ///< u32: the upper half of the product.
  negate,
  abs,
  minimum,  ///< NaN if either is. Of two zeros, either.
  maximum,  ///< The same.
  fma,      ///< Floats: `a * b + c`.
  sqrt,     ///< Floats, as are the rest of this group.
  floor,
  ceil,
  trunc,
  round,       ///< Ties go to even.
  polynomial,  ///< Horner's rule in `fma` steps over table `n`, whose constant term is first.

  // Bits, of integers. The first four also take booleans.
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shift_left,     ///< `b` has the type of `a`. A count outside the width gives any value.
  shift_right,    ///< The same; arithmetic if signed.
  leading_zeros,  ///< u32; 32 for 0.
  count_ones,     ///< u32.

  // Comparisons of two numbers of one type. With a NaN, only `not_equal` holds.
  equal,
  not_equal,
  less,
  less_equal,

  select,     ///< `a ? b : c`.
  convert,    ///< Between numbers, as `static_cast`. A float out of range gives any integer.
  bitcast,    ///< Between numbers of one width.
  lookup,     ///< Entry `a`, a u32, of table `n`. Past the end, the last entry.
  from_half,  ///< f32: the float16 whose bits are the u32 `a`.
  to_half,    ///< u32: the bits of the float16 nearest to the f32 `a`.

  // Control. A value that is defined inside a region is not used after its `end`.
  variable,     ///< A mutable register that starts as `a`.
  read,         ///< What variable `a` holds now.
  assign,       ///< Sets variable `a` to `b`.
  begin_if,     ///< Opens a region that runs where `a` holds.
  begin_loop,   ///< Opens a region that repeats.
  exit_unless,  ///< Leaves the loop where `a` does not hold. Never directly inside an `if`.
  end,

  // Fused programs only, and but for `input_at`, outside all regions. `n` is an operand, at the
  // lane's point of the domain.
  position,  ///< The position itself, in elements.
  input,     ///< The element's `part`.
  input_at,  ///< That of the element `a` (i32 or i64) further on, where `b` holds; elsewhere 0.
  output,    ///< Stores `a` as the element's `part`.
  reduce,    ///< Merges `a`, not a boolean, over the inner axes, by the `Combine` `n`.
  check,     ///< Unless `a` holds, reports the index `b` (i32 or i64) as a failure of check `n`.

  // GPU kernels only. `n` is a memory, and indices are integers of any type.
  thread_index,  ///< u32, within the group.
  group_index,   ///< u32.
  load,          ///< Element `a`; with four `lanes`, elements `4a` to `4a + 3`.
  store,         ///< Sets element `a`, or those four, to `b`.
  atomic,        ///< Merges `b` into the 32-bit integer `a` by the `Combine` `part` (not `prod`),
                 ///< and gives the old value.
  pack,          ///< `a` to `d` as four lanes, for `store`.
  lane,          ///< Lane `part` of `a`.
  barrier,       ///< Waits for the whole group, whose shared memory is then up to date.
  shuffle,       ///< `a`, of 32 bits, from the thread numbered `b` (u32) in this subgroup.
  ballot,        ///< u32: the threads of this subgroup in which `a` holds.
};

/// Whether `n` is an operand of a fused program.
constexpr bool has_operand(Op op) { return op >= Op::position && op <= Op::output; }

/// What an instruction does beyond giving a value.
enum class Effect : std::uint8_t {
  none,      ///< Equal instructions give equal values.
  observes,  ///< Its value depends on when it runs; it can be dropped if unused.
  acts,      ///< It is kept.
};

struct OpInfo {
  std::string_view name;
  int arity;
  Effect effect;
};

[[nodiscard]] const OpInfo& info(Op op);

/// What a value of a fused program varies with.
enum class Level : std::uint8_t {
  uniform,  ///< Nothing.
  outer,    ///< The outer axes of the domain: there is one for each row.
  inner,    ///< The inner, reduced axes too.
};

/// Defines the value whose number is the instruction's place in its program.
struct Instruction {
  Op op = Op::constant;
  Type type = Type::boolean;  ///< Of the result; unused if there is none.
  std::uint8_t part = 0;
  std::uint8_t lanes = 1;
  std::array<int, 4> arguments = {-1, -1, -1, -1};
  std::uint64_t immediate = 0;

  // Set by `schedule`, for fused programs.
  Level level = Level::uniform;
  int stage = 0;  ///< The longest chain of reductions that ends here, this one included.

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// The values that it takes.
[[nodiscard]] inline std::span<const int> arguments_of(const Instruction& instruction) {
  return std::span(instruction.arguments).first(info(instruction.op).arity);
}

[[nodiscard]] std::uint64_t hash(const Instruction& instruction);

}  // namespace tercet::ir
