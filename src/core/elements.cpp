#include "core/elements.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The bits of the first magnitude that is not finite.
std::uint64_t overflow_bits(NarrowFloat format) {
  const std::uint64_t end = std::uint64_t{1} << (format.exponent_bits + format.fraction_bits);
  return end - (format.has_infinity ? std::uint64_t{1} << format.fraction_bits : 1);
}

std::uint64_t encode_narrow(double value, NarrowFloat format) {
  const std::uint64_t sign = std::uint64_t{std::signbit(value)}
                             << (format.exponent_bits + format.fraction_bits);
  if (std::isnan(value)) return sign | overflow_bits(format) | (1U << (format.fraction_bits - 1));
  if (std::isinf(value)) return sign | overflow_bits(format);
  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  // The leading bit of the significand, and a carry out of it, add to the exponent's field.
  const auto significand = static_cast<std::uint64_t>(
      std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  const auto field = static_cast<std::uint64_t>(exponent + format.bias() - 1);
  return sign | std::min((field << format.fraction_bits) + significand, overflow_bits(format));
}

double decode_narrow(std::uint64_t bits, NarrowFloat format) {
  const std::uint64_t sign = std::uint64_t{1} << (format.exponent_bits + format.fraction_bits);
  const std::uint64_t magnitude = bits & (sign - 1);
  double value = std::numeric_limits<double>::quiet_NaN();
  if (magnitude < overflow_bits(format)) {
    const std::uint64_t field = std::max<std::uint64_t>(magnitude >> format.fraction_bits, 1);
    value = std::ldexp(static_cast<double>(magnitude - ((field - 1) << format.fraction_bits)),
                       static_cast<int>(field) - format.bias() - format.fraction_bits);
  } else if (format.has_infinity && magnitude == overflow_bits(format)) {
    value = infinity;
  }
  return (bits & sign) != 0 ? -value : value;
}

std::uint64_t real_bits(const Scalar& scalar, DType dtype) {
  if (dtype == float64) return std::bit_cast<std::uint64_t>(scalar.as<double>());
  if (dtype == float32) return std::bit_cast<std::uint32_t>(scalar.as<float>());
  return encode_narrow(scalar.as<double>(), narrow_float(dtype));
}

std::uint64_t integer_bits(const char* function, const Scalar& scalar, DType dtype) {
  Scalar whole = scalar;
  bool valid = true;
  if (scalar.dtype() == float64) {
    const double value = std::trunc(scalar.as<double>());
    valid = value >= -0x1p63 && value < 0x1p64;
    if (valid)
      whole = value < 0 ? Scalar(scalar.as<std::int64_t>()) : static_cast<std::uint64_t>(value);
  }
  if (!valid || !fits(whole, dtype)) {
    throw OverflowError(text("{}: {} is out of bounds for {}", function, scalar, dtype));
  }
  return whole.as<std::uint64_t>() & (UINT64_MAX >> (64 - (8 * itemsize(dtype))));
}

Scalar real_from_bits(std::uint64_t bits, DType dtype) {
  if (dtype == float64) return std::bit_cast<double>(bits);
  if (dtype == float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return decode_narrow(bits, narrow_float(dtype));
}

}  // namespace

Scalar highest_value(DType dtype) {
  if (dtype == bool_) return true;
  if (is_integer(dtype)) {
    return UINT64_MAX >> (64 - (8 * itemsize(dtype)) + (is_signed_integer(dtype) ? 1 : 0));
  }
  if (dtype != float8_e4m3fn) return infinity;
  return decode_narrow(overflow_bits(narrow_float(dtype)) - 1, narrow_float(dtype));
}

Scalar lowest_value(DType dtype) {
  if (dtype == bool_) return false;
  if (is_unsigned_integer(dtype)) return 0;
  if (is_signed_integer(dtype)) return -highest_value(dtype).as<std::int64_t>() - 1;
  return -highest_value(dtype).as<double>();
}

bool fits(const Scalar& scalar, DType dtype) {
  if (scalar.dtype() == int64 && scalar.as<std::int64_t>() < 0) {
    return scalar.as<std::int64_t>() >= lowest_value(dtype).as<std::int64_t>();
  }
  return scalar.as<std::uint64_t>() <= highest_value(dtype).as<std::uint64_t>();
}

ElementBits to_element(const char* function, const Scalar& scalar, DType dtype) {
  if (dtype == bool_) return {scalar.as<bool>() ? 1U : 0U, 0};
  if (is_complex(dtype)) {
    const auto value = scalar.as<std::complex<double>>();
    return {real_bits(value.real(), real_dtype(dtype)), real_bits(value.imag(), real_dtype(dtype))};
  }
  if (is_complex(scalar.dtype())) {
    throw TypeError(text("{}: the complex number {} cannot become {}", function, scalar, dtype));
  }
  return {is_integer(dtype) ? integer_bits(function, scalar, dtype) : real_bits(scalar, dtype), 0};
}

void write_element(const ElementBits& bits, DType dtype, std::byte* destination) {
  const auto size = static_cast<std::size_t>(itemsize(real_dtype(dtype)));
  std::memcpy(destination, bits.data(), size);
  if (is_complex(dtype)) std::memcpy(destination + size, &bits[1], size);
}

Scalar read_element(const std::byte* source, DType dtype) {
  const int size = itemsize(real_dtype(dtype));
  if (is_complex(dtype)) {
    return std::complex(read_element(source, real_dtype(dtype)).as<double>(),
                        read_element(source + size, real_dtype(dtype)).as<double>());
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, source, static_cast<std::size_t>(size));
  if (dtype == bool_) return bits != 0;
  if (is_unsigned_integer(dtype)) return bits;
  if (is_real_floating(dtype)) return real_from_bits(bits, dtype);
  const int unused = 64 - (8 * size);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

}  // namespace tercet
