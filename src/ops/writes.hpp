// Writing through a tensor to its slot.
#pragma once

#include "ops/support.hpp"

namespace tercet::ops {

/// The right side of an assignment, cast and broadcast for its target.
[[nodiscard]] View value_to_write(const char* function, const Operand& value, DType dtype,
                                  Device device, const Shape& shape);

/// @throws ValueError if two elements of `target` may share a place.
void check_no_overlap(const char* function, const Tensor& target);

/// Overwrites the elements of `target`, for every tensor that is tied to it.
void write(const char* function, const Tensor& target, const Operand& value);

/// Checks that the result of an in-place operator suits a target of `dtype` and `shape`.
void check_update(const char* function, DType dtype, const Shape& shape, const Tensor& result);

}  // namespace tercet::ops
