#include "ops/pointwise.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "graph/literals.hpp"
#include "ops/support.hpp"

#include "tercet/errors.hpp"

namespace tercet::ops {
namespace {

/// The usual case, which needs no promotion: tensors of one real floating dtype, and real numbers.
const Tensor* float_model(std::span<const Operand> operands) {
  const Tensor* model = nullptr;
  for (const Operand& operand : operands) {
    const Tensor* tensor = operand.tensor();
    if (tensor == nullptr) {
      if (is_complex(operand.scalar()->dtype())) return nullptr;
    } else if (model == nullptr) {
      model = tensor;
    } else if (tensor->dtype() != model->dtype() || tensor->device() != model->device()) {
      return nullptr;
    }
  }
  return model != nullptr && is_real_floating(model->dtype()) ? model : nullptr;
}

/// There has to be one.
const Tensor& first_tensor(std::span<const Operand> operands) {
  return *std::ranges::find_if(operands, &Operand::tensor)->tensor();
}

}  // namespace

Device common_device(const char* function, std::span<const Operand> operands) {
  const Tensor* first = nullptr;
  for (const Operand& operand : operands) {
    const Tensor* tensor = operand.tensor();
    if (tensor == nullptr) continue;
    if (first == nullptr) {
      first = tensor;
    } else {
      check_same_device(function, first->device(), tensor->device());
    }
  }
  if (first == nullptr)
    throw TypeError(text("{}: at least one operand has to be a tensor", function));
  return first->device();
}

void Promotion::add(DType dtype) {
  if (is_inexact(dtype)) {
    inexact_ = promote_types(inexact_, dtype);
  } else {
    exact_ = promote_types(exact_, dtype);
    if (itemsize(dtype) >= itemsize(widest_exact_)) widest_exact_ = dtype;
  }
}

DType Promotion::result(const char* function, Device device) const {
  // Each integer meets the floats by itself: int16 and uint16 both fit float32, as int32 does not.
  const DType tensors = inexact_ == bool_ ? exact_ : promote_types(inexact_, widest_exact_);
  if (kind_rank(numbers_) <= kind_rank(tensors)) {
    // No 32-bit dtype can stand in for what a signed integer and uint32 need together.
    if (tensors == int64) graph::require_dtype(function, backend_of(device), tensors);
    return available_dtype(tensors, device);
  }
  if (is_real_floating(tensors)) return promote_types(tensors, complex64);
  return available_dtype(is_integer(numbers_) ? int64 : numbers_, device);
}

DType result_type(const char* function, std::span<const Operand> operands) {
  if (const Tensor* model = float_model(operands)) return model->dtype();
  Promotion promotion;
  for (const Operand& operand : operands) {
    if (const Tensor* tensor = operand.tensor()) {
      promotion.add(tensor->dtype());
    } else {
      promotion.add(*operand.scalar());
    }
  }
  return promotion.result(function, common_device(function, operands));
}

DType available_dtype(DType dtype, Device device) {
  if (itemsize(real_dtype(dtype)) < 8 || device_info(device).has_64_bit) return dtype;
  switch (dtype) {
    case int64: return int32;
    case uint64: return uint32;
    case float64: return float32;
    default: return complex64;
  }
}

Tensor pointwise(const graph::Primitive& primitive, std::span<const Operand> operands,
                 std::span<const DType> dtypes, DType result) {
  const Device device = common_device(primitive.name, operands);
  graph::Call call;
  call.primitive = &primitive;
  call.function = primitive.name;
  call.backend = &backend_of(device);
  call.dtype = result;
  call.shape = first_tensor(operands).shape();
  for (const Operand& operand : operands) {
    const Tensor* tensor = operand.tensor();
    if (tensor != nullptr && tensor->shape() != call.shape)
      call.shape = broadcast_shape(primitive.name, call.shape, tensor->shape());
  }
  call.inputs.reserve(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Tensor* tensor = operands[i].tensor();
    if (tensor == nullptr && wide_dtype(dtypes[i]) == dtypes[i]) {
      View& view = call.inputs.emplace_back();
      view.value = graph::literal(*call.backend, dtypes[i],
                                  to_element(primitive.name, *operands[i].scalar(), dtypes[i]));
      view.layout.shape = call.shape;
      for (int axis = 0; axis < call.shape.size(); ++axis) view.layout.strides.push_back(0);
    } else if (tensor != nullptr && tensor->dtype() == dtypes[i] && tensor->shape() == call.shape) {
      call.inputs.push_back(view_of(*tensor));
    } else {
      call.inputs.push_back(operand_as(primitive.name, operands[i], dtypes[i], device, call.shape));
    }
  }
  return tensor_of(graph::apply(std::move(call)));
}

}  // namespace tercet::ops
