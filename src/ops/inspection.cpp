#include "tercet/inspection.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "ops/pointwise.hpp"
#include "tercet/errors.hpp"

namespace tercet {
namespace {

template <class T>
FloatInfo native_float_info() {
  using Limits = std::numeric_limits<T>;
  return {.dtype = dtype_of<T>,
          .bits = 8 * sizeof(T),
          .eps = Limits::epsilon(),
          .max = Limits::max(),
          .min = Limits::lowest(),
          .smallest_normal = Limits::min()};
}

}  // namespace

FloatInfo finfo(DType dtype) {
  if (!is_inexact(dtype))
    throw TypeError(text("finfo: {} is not a floating dtype; see iinfo()", dtype));
  if (!is_narrow_float(dtype))
    return real_dtype(dtype) == float32 ? native_float_info<float>() : native_float_info<double>();
  const NarrowFloat format = narrow_float(dtype);
  const double eps = std::ldexp(1.0, -format.fraction_bits);
  const double greatest =
      format.has_infinity ? std::ldexp(2 - eps, format.bias()) : highest_value(dtype).as<double>();
  return {.dtype = dtype,
          .bits = 8 * itemsize(dtype),
          .eps = eps,
          .max = greatest,
          .min = -greatest,
          .smallest_normal = std::ldexp(1.0, 1 - format.bias())};
}

IntegerInfo iinfo(DType dtype) {
  if (!is_integer(dtype))
    throw TypeError(text("iinfo: {} is not an integer dtype; see finfo()", dtype));
  return {.dtype = dtype,
          .bits = 8 * itemsize(dtype),
          .max = highest_value(dtype).as<std::uint64_t>(),
          .min = lowest_value(dtype).as<std::int64_t>()};
}

bool can_cast(DType from, DType to) { return promote_types(from, to) == to; }

bool isdtype(DType dtype, std::string_view kind) {
  if (kind == "bool") return dtype == bool_;
  if (kind == "signed integer") return is_signed_integer(dtype);
  if (kind == "unsigned integer") return is_unsigned_integer(dtype);
  if (kind == "integral") return is_integer(dtype);
  if (kind == "real floating") return is_real_floating(dtype);
  if (kind == "complex floating") return is_complex(dtype);
  if (kind == "numeric") return dtype != bool_;
  throw ValueError(
      text("isdtype: '{}' is not a kind; use 'bool', 'signed integer', 'unsigned integer', "
           "'integral', 'real floating', 'complex floating' or 'numeric'",
           kind));
}

DType result_type(std::span<const DType> dtypes, std::span<const Scalar> numbers, Device device) {
  ops::Promotion promotion;
  for (const DType dtype : dtypes) promotion.add(dtype);
  for (const Scalar& number : numbers) promotion.add(number);
  return promotion.result("result_type", device);
}

std::vector<DType> supported_dtypes(Device device) {
  std::vector<DType> dtypes;
  std::ranges::copy_if(all_dtypes, std::back_inserter(dtypes),
                       [&](DType dtype) { return ops::available_dtype(dtype, device) == dtype; });
  return dtypes;
}

}  // namespace tercet
