// Several tensors as the result of one call.
#pragma once

#include <utility>
#include <vector>

#include "define.hpp"

namespace tercet::python {

[[nodiscard]] inline TensorTuple to_tuple(std::vector<Tensor> tensors) {
  nb::list items;
  for (Tensor& tensor : tensors) items.append(to_python(std::move(tensor)));
  return nb::tuple(items);
}

}  // namespace tercet::python
