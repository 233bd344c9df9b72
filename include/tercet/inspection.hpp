// What dtypes can hold, and how they relate.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tercet/device.hpp"
#include "tercet/dtype.hpp"
#include "tercet/scalar.hpp"

namespace tercet {

struct FloatInfo {
  DType dtype;  ///< The real dtype that is described.
  int bits;
  double eps;  ///< The step from 1 to the next number.
  double max;  ///< The greatest finite number; `min` is its negative.
  double min;
  double smallest_normal;
};

/// Of a floating dtype, or of each part of a complex one.
/// @throws TypeError for any other.
[[nodiscard]] FloatInfo finfo(DType dtype);

struct IntegerInfo {
  DType dtype;
  int bits;
  std::uint64_t max;
  std::int64_t min;
};

/// @throws TypeError unless `dtype` is an integer.
[[nodiscard]] IntegerInfo iinfo(DType dtype);

/// Whether promotion takes `from` to `to`, which NumPy calls a safe cast.
[[nodiscard]] bool can_cast(DType from, DType to);

/// Whether `dtype` is of a kind: "bool", "signed integer", "unsigned integer", "integral", "real
/// floating", "complex floating" or "numeric".
/// @throws ValueError for any other text.
[[nodiscard]] bool isdtype(DType dtype, std::string_view kind);

/// The dtype in which `device` combines tensors of `dtypes` and plain `numbers`. A number matters
/// only if it is of a higher kind than every tensor. Without 64-bit types, the 32-bit dtype of the
/// same kind stands in.
/// @throws TypeError if integers need 64 bits and the device has none.
[[nodiscard]] DType result_type(std::span<const DType> dtypes, std::span<const Scalar> numbers = {},
                                Device device = {});

/// The dtypes that `device` can hold.
[[nodiscard]] std::vector<DType> supported_dtypes(Device device);

}  // namespace tercet
