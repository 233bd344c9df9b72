// The bytes of single elements, on the host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tercet/dtype.hpp"
#include "tercet/scalar.hpp"

namespace tercet {

/// The bits of one element, zero-extended. The second word is a complex number's imaginary part.
using ElementBits = std::array<std::uint64_t, 2>;

/// How a floating dtype of 8 or 16 bits divides them.
struct NarrowFloat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity;  ///< If not, all ones is the only NaN, and overflow gives it.

  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

constexpr bool is_narrow_float(DType dtype) { return is_real_floating(dtype) && dtype < float32; }

constexpr NarrowFloat narrow_float(DType dtype) {
  switch (dtype) {
    case float8_e4m3fn: return {.exponent_bits = 4, .fraction_bits = 3, .has_infinity = false};
    case float8_e5m2: return {.exponent_bits = 5, .fraction_bits = 2, .has_infinity = true};
    case float16: return {.exponent_bits = 5, .fraction_bits = 10, .has_infinity = true};
    default: return {.exponent_bits = 8, .fraction_bits = 7, .has_infinity = true};
  }
}

/// The dtype of at least 32 bits that holds every value of `dtype`, and in which it is computed.
constexpr DType wide_dtype(DType dtype) {
  if (itemsize(dtype) >= 4) return dtype;
  if (is_real_floating(dtype)) return float32;
  return is_signed_integer(dtype) ? int32 : uint32;
}

/// The least and the greatest value of a real dtype: the infinities, where it has them.
[[nodiscard]] Scalar lowest_value(DType dtype);
[[nodiscard]] Scalar highest_value(DType dtype);

/// Whether an integer or boolean `scalar` is a value of the integer dtype.
[[nodiscard]] bool fits(const Scalar& scalar, DType dtype);

/// `scalar` as an element of `dtype`. Reals round to the nearest, or toward zero for an integer.
/// @throws OverflowError if an integer dtype cannot hold it; TypeError for complex to real.
[[nodiscard]] ElementBits to_element(const char* function, const Scalar& scalar, DType dtype);

void write_element(const ElementBits& bits, DType dtype, std::byte* destination);
[[nodiscard]] Scalar read_element(const std::byte* source, DType dtype);

}  // namespace tercet
