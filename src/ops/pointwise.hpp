// Recording an elementwise primitive: promotion, broadcasting and the checks that go with them.
#pragma once

#include <span>

#include "graph/primitive.hpp"
#include "tercet/tensor.hpp"

namespace tercet::ops {

/// The device of the tensors among `operands`.
/// @throws DeviceError if they are on two; TypeError if there is no tensor.
[[nodiscard]] Device common_device(const char* function, std::span<const Operand> operands);

/// Their promoted dtype, by NumPy 2's rules: a plain number matters only if it is of a higher kind
/// than every tensor. A device without 64-bit types gets the 32-bit dtype of the same kind.
/// @throws TypeError if integers there need 64 bits.
[[nodiscard]] DType result_type(const char* function, std::span<const Operand> operands);

/// `dtype`, or its 32-bit kin if `device` has no 64-bit types.
[[nodiscard]] DType available_dtype(DType dtype, Device device);

/// Records `primitive` on the operands, broadcast together, and each cast to its entry of `dtypes`.
/// Errors give the primitive's name.
/// @throws OverflowError if a plain integer does not fit its dtype.
[[nodiscard]] Tensor pointwise(const graph::Primitive& primitive, std::span<const Operand> operands,
                               std::span<const DType> dtypes, DType result);

}  // namespace tercet::ops
