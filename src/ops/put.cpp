// Scatters that write in place.
#include "ops/indices.hpp"
#include "ops/writes.hpp"
#include "tercet/creation.hpp"
#include "tercet/manipulation.hpp"
#include "tercet/operators.hpp"

namespace tercet {
namespace {

/// Scatters into the elements of `x`, taken under `shape`.
void scatter_in_place(const char* function, const Tensor& x, const Shape& shape,
                      const Tensor& indices, const Operand& values, int given_axis) {
  const Tensor target = reshape(x, shape);
  const int axis = ops::check_along_axis(function, target, indices, given_axis);
  Shape written = shape;
  written[axis] = indices.shape()[axis];
  const Tensor source =
      graph::tensor_of(ops::value_to_write(function, values, x.dtype(), x.device(), written));
  const Tensor updated = ops::scatter(function, target, indices, source, {.axis = axis});
  // The old elements go only once every index is known to be in range.
  ops::await_faults(updated);
  ops::write(function, x, reshape(updated, x.shape()));
}

Tensor flat_places(const Tensor& indices, std::int64_t length, PutMode mode) {
  Tensor flat = reshape(indices, {indices.size()});
  if (mode == PutMode::raise || length == 0) return flat;
  const Tensor wide = graph::tensor_of(ops::as_indices("put", flat, length));
  if (mode == PutMode::clip) return clip(wide, {.min = 0, .max = length - 1});
  // `as_indices` saturates a huge unsigned index, which would change its remainder.
  return (fits(length, flat.dtype()) ? flat : wide) % length;
}

/// The first `count` of the flattened `values`, which start again when they run out.
Tensor cycled(const Tensor& values, std::int64_t count) {
  const Tensor flat = reshape(values, {values.size()});
  if (flat.size() >= count) return flat[Slice{.stop = count}];
  return take(flat,
              ops::coordinates({count}, 0, ops::index_dtype(count), flat.device()) % flat.size());
}

}  // namespace

void put(Tensor& x, const Tensor& indices, const Operand& values, const PutOptions& options) {
  const Tensor places = flat_places(indices, x.size(), options.mode);
  const Tensor* many = values.tensor();
  if (many == nullptr) {
    scatter_in_place("put", x, {x.size()}, places, values, 0);
  } else if (many->size() > 0) {
    scatter_in_place("put", x, {x.size()}, places, cycled(*many, places.size()), 0);
  }
}

void put_along_axis(Tensor& x, const Tensor& indices, const Operand& values,
                    const PutAlongAxisOptions& options) {
  scatter_in_place("put_along_axis", x, options.axis ? x.shape() : Shape{x.size()}, indices, values,
                   options.axis.value_or(0));
}

}  // namespace tercet
