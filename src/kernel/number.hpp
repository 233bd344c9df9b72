// Elements of every dtype, in the registers of the scalar IR.
#pragma once

#include <array>

#include "kernel/expressions.hpp"
#include "tercet/dtype.hpp"

namespace tercet::ir {

/// The register in which `dtype`, or each part of it, is computed: boolean for bool, f32 for the
/// narrow floats, and otherwise the one that it is loaded into.
constexpr Type computed_type(DType dtype) {
  if (dtype == bool_) return Type::boolean;
  return is_real_floating(dtype) && itemsize(dtype) < 4 ? Type::f32 : stored_type(dtype);
}

constexpr int part_count(DType dtype) { return is_complex(dtype) ? 2 : 1; }

/// One element. Its registers are of `computed_type(dtype)` and hold exactly a value of `dtype`.
struct Number {
  DType dtype = float32;
  Value real = {};
  Value imag = {};  ///< Set if complex.
};

/// The registers of `stored_type` that memory holds for one element: one, or two if complex.
using Parts = std::array<Value, 2>;

[[nodiscard]] Number decode(DType dtype, const Parts& stored);
[[nodiscard]] Parts encode(const Number& number);

/// A result of `computed_type(dtype)` brought back to the real `dtype`: narrow integers wrap, and
/// narrow floats round to the nearest.
[[nodiscard]] Number rounded(DType dtype, Value value);

/// What `tercet::astype` does. Complex to real keeps the real part.
[[nodiscard]] Number cast(const Number& number, DType dtype);

[[nodiscard]] Number select(Value condition, const Number& a, const Number& b);

/// `a` merged with the later `b`. Both have one dtype of at least 32 bits.
[[nodiscard]] Value combine(Combine how, Value a, Value b);
[[nodiscard]] Number combine(Combine how, const Number& a, const Number& b);

/// The value that `combine` can merge with any other and leave it as it was; 0 for `replace`.
[[nodiscard]] std::uint64_t identity_bits(Combine how, Type type);
[[nodiscard]] Value identity(Builder& builder, Combine how, Type type);
[[nodiscard]] Number identity(Builder& builder, Combine how, DType dtype);

}  // namespace tercet::ir
