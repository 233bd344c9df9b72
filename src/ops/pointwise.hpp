// Recording an elementwise primitive: promotion, broadcasting and the checks that go with them.
#pragma once

#include <algorithm>
#include <span>

#include "graph/primitive.hpp"
#include "tercet/tensor.hpp"

namespace tercet::ops {

/// The device of the tensors among `operands`.
/// @throws DeviceError if they are on two; TypeError if there is no tensor.
[[nodiscard]] Device common_device(const char* function, std::span<const Operand> operands);

/// Works out what `tercet::result_type` gives, one operand at a time.
class Promotion {
 public:
  void add(DType dtype);
  void add(const Scalar& number) { numbers_ = std::max(numbers_, number.dtype()); }

  [[nodiscard]] DType result(const char* function, Device device) const;

 private:
  DType exact_ = bool_;
  DType widest_exact_ = bool_;
  DType inexact_ = bool_;
  DType numbers_ = bool_;
};

/// The promoted dtype of `operands`, on their device.
[[nodiscard]] DType result_type(const char* function, std::span<const Operand> operands);

/// `dtype`, or its 32-bit kin if `device` has no 64-bit types.
[[nodiscard]] DType available_dtype(DType dtype, Device device);

/// Records `primitive` on the operands, broadcast together, and each cast to its entry of `dtypes`.
/// Errors give the primitive's name.
/// @throws OverflowError if a plain integer does not fit its dtype.
[[nodiscard]] Tensor pointwise(const graph::Primitive& primitive, std::span<const Operand> operands,
                               std::span<const DType> dtypes, DType result);

}  // namespace tercet::ops
