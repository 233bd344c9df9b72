#include "tercet/elements.hpp"

#include "core/text.hpp"
#include "graph/evaluate.hpp"
#include "ops/support.hpp"
#include "ops/writes.hpp"
#include "tercet/creation.hpp"
#include "tercet/errors.hpp"

namespace tercet::detail {

SharedMemory read_memory(const Tensor& x, DType dtype) {
  // Holding the value makes a later write to `x` go to another buffer.
  const Tensor on_host = asarray(x, {.dtype = dtype, .device = Device()});
  const graph::View view = ops::contiguous(graph::view_of(on_host), x.shape());
  const Array array = graph::stored_array(view);
  return {.data = array.data<void>(),
          .dtype = dtype,
          .shape = x.shape(),
          .strides = array.layout.strides,
          .read_only = true,
          .owner = view.value};
}

SharedMemory edit_memory(const Tensor& x, DType dtype) {
  if (!backend_of(x.device()).capabilities().host_memory) {
    throw DeviceError(text("edit: x is on {}; move it to the CPU with to_device()", x.device()));
  }
  if (x.dtype() != dtype) throw TypeError(text("edit: x holds {}, not {}", x.dtype(), dtype));
  ops::check_no_overlap("edit", x);
  SharedMemory memory = share_memory(x);
  if (memory.read_only) throw ValueError("edit: the tensor wraps memory that is read-only");
  return memory;
}

std::size_t dense_size(const SharedMemory& memory) {
  if (!Layout{.shape = memory.shape, .strides = memory.strides}.is_contiguous()) {
    throw ValueError(
        text("span: shape {} with strides {} is not contiguous; index the elements instead",
             memory.shape, memory.strides));
  }
  return static_cast<std::size_t>(memory.shape.product());
}

std::int64_t checked_position(const SharedMemory& memory, const Shape& index) {
  bool valid = index.size() == memory.shape.size();
  std::int64_t position = 0;
  for (int axis = 0; valid && axis < index.size(); ++axis) {
    const std::int64_t length = memory.shape[axis];
    valid = index[axis] >= -length && index[axis] < length;
    if (valid)
      position += (index[axis] < 0 ? index[axis] + length : index[axis]) * memory.strides[axis];
  }
  if (!valid) throw IndexError(text("at: there is no element {} in shape {}", index, memory.shape));
  return position;
}

Shape row_major_strides(const Shape& shape) {
  ops::check_shape("wrap", shape);
  return Layout::contiguous(shape).strides;
}

}  // namespace tercet::detail
