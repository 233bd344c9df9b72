#include "tercet/dtype.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet {
namespace {

constexpr std::array<std::string_view, all_dtypes.size()> names = {
    "bool",     "int8",    "int16",   "int32",         "int64",       "uint8",
    "uint16",   "uint32",  "uint64",  "float8_e4m3fn", "float8_e5m2", "float16",
    "bfloat16", "float32", "float64", "complex64",     "complex128",
};

DType promote_signed_with_unsigned(DType signed_dtype, DType unsigned_dtype) {
  if (itemsize(signed_dtype) > itemsize(unsigned_dtype)) return signed_dtype;
  switch (unsigned_dtype) {
    case uint8: return int16;
    case uint16: return int32;
    case uint32: return int64;
    default: return float64;
  }
}

/// `real` is a real floating dtype, and `other` is an integer or an earlier floating dtype.
DType promote_to_real(DType other, DType real) {
  if (is_integer(other)) {
    if (itemsize(other) == 1) return real;
    return std::max(real, itemsize(other) == 2 ? float32 : float64);
  }
  return itemsize(other) == itemsize(real) ? float32 : real;
}

}  // namespace

std::string to_string(DType dtype) { return std::string(names[static_cast<std::size_t>(dtype)]); }

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw TypeError(text("there is no dtype named '{}'", name));
  return static_cast<DType>(found - names.begin());
}

DType promote_types(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b || a == bool_) return b;
  if (is_complex(b)) {
    return promote_types(real_dtype(a), real_dtype(b)) == float64 ? complex128 : complex64;
  }
  if (is_real_floating(b)) return promote_to_real(a, b);
  return is_signed_integer(a) == is_signed_integer(b) ? b : promote_signed_with_unsigned(a, b);
}

}  // namespace tercet
