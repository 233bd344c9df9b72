// The elements of tensors as the bytes of a file.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "io/files.hpp"
#include "tercet/tensor.hpp"

namespace tercet::io {

/// Row-major elements, as a header describes them.
struct StoredTensor {
  DType dtype = float64;
  Shape shape = {};
  bool big_endian = false;

  /// Whether they take at most `bytes`. If so, their size does not overflow.
  [[nodiscard]] bool fits_in(std::int64_t bytes) const;
};

/// Reads the next elements of `input`. On the CPU they go straight into the result.
[[nodiscard]] Tensor read_tensor(Input& input, const StoredTensor& stored,
                                 const std::optional<Device>& device);

/// The little-endian, row-major bytes of a tensor in pieces, so that the host needs no room for
/// all of them.
class TensorBytes {
 public:
  explicit TensorBytes(const Tensor& x);

  /// Whole elements, which last until the next call. Empty at the end.
  [[nodiscard]] std::span<const std::byte> next();

 private:
  Tensor flat_;
  std::int64_t start_ = 0;
  std::vector<std::byte> piece_;
};

void write_tensor(OutputFile& file, const Tensor& x);

}  // namespace tercet::io
