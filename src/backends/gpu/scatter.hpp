// What the ways of scattering share.
#pragma once

#include <array>

#include "backends/gpu/kernel_call.hpp"

namespace tercet::gpu {

/// A place in `[outer, n, inner]`.
using Point = std::array<Value, 3>;

/// An operand of three axes with any strides, as a kernel's parameter.
class StridedInput {
 public:
  StridedInput(KernelCall& call, const Array& array, bool quads = false);

  [[nodiscard]] DType dtype() const { return elements_.dtype(); }
  [[nodiscard]] Number read(const Point& point) const { return elements_.read(index_of(point)); }
  [[nodiscard]] Numbers read_lanes(const Point& point) const {
    return elements_.read_lanes(index_of(point));
  }

 private:
  [[nodiscard]] Value index_of(const Point& point) const;

  const Elements& elements_;
  std::array<const Value*, 3> strides_;
};

/// The indices of a scatter and its status, as a kernel's parameters.
class ScatterIndices {
 public:
  ScatterIndices(KernelCall& call, const Scatter& request);

  [[nodiscard]] Value bins() const { return bins_; }
  [[nodiscard]] DType dtype() const { return indices_.dtype(); }
  [[nodiscard]] Value load(const Point& point) const { return indices_.read(point).real; }

  /// The u32 bin that `index` names, or `bins()` if it is out of range.
  [[nodiscard]] Value bin_of(Value index) const;

  /// Reports `index` if it is out of range and there is a status.
  void check(KernelBuilder& kernel, Value index) const;

 private:
  StridedInput indices_;
  const Elements& status_;
  const Value& bins_;
};

/// Whether the bins are so few, and the values so many, that `scatter_into_private_bins` is best.
[[nodiscard]] bool suits_private_bins(const Limits& limits, const Scatter& request);
void scatter_into_private_bins(GpuBackend& backend, const Scatter& request);

}  // namespace tercet::gpu
