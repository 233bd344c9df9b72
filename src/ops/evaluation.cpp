#include "tercet/evaluation.hpp"

#include <algorithm>

#include "graph/evaluate.hpp"
#include "ops/support.hpp"

namespace tercet {

void eval(std::span<const Tensor* const> tensors) {
  std::vector<graph::Value> values;
  values.reserve(tensors.size());
  for (const Tensor* tensor : tensors)
    values.push_back(graph::TensorAccess::slot(*tensor)->value());
  for (auto first = values.begin(); first != values.end();) {
    Backend& backend = *(*first)->backend;
    const auto last = std::stable_partition(
        first, values.end(), [&](const auto& value) { return value->backend == &backend; });
    graph::evaluate_each({first, last});
    backend.flush();
    first = last;
  }
}

std::string explain(const Tensor& x) { return graph::describe(graph::view_of(x).value); }

}  // namespace tercet
