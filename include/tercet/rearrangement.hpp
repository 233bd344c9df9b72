// New tensors that repeat or move the elements of others. The work is recorded, so it can fuse.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tercet/tensor.hpp"

namespace tercet {

struct RepeatOptions {
  std::optional<int> axis = {};  ///< Unset: flatten first.
};

/// Each slice along an axis, `repeats` times in a row. A tensor has one count for each slice, or
/// one for all; the call then waits for the device, to learn their total.
///
///     repeat(asarray({7, 8}), asarray({1, 2}));  // [7, 8, 8]
///
/// @throws ValueError if a count is negative; TypeError if it is not an integer.
[[nodiscard]] Tensor repeat(const Tensor& x, const Operand& repeats,
                            const RepeatOptions& options = {});

/// All of `x`, `repetitions[i]` times along axis `i`. The one with fewer axes gains leading ones.
///
///     tile(asarray({7, 8}), {2});  // [7, 8, 7, 8]
///
/// @throws ValueError if a count is negative.
[[nodiscard]] Tensor tile(const Tensor& x, const Shape& repetitions);

struct RollOptions {
  std::optional<Shape> axis = {};  ///< Unset: roll the flattened tensor, and keep the shape.
};

/// Moves elements toward the end of some axes; those that pass it come back at the start. One shift
/// serves several axes, and the shifts along one axis add up.
///
///     roll(asarray({1, 2, 3}), {1});  // [3, 1, 2]
///
/// @throws ValueError if shifts and axes do not pair up.
[[nodiscard]] Tensor roll(const Tensor& x, const Shape& shift, const RollOptions& options = {});

/// Along which axes of a grid the first two vectors run: 1 and 0 for `xy`, 0 and 1 for `ij`.
enum class Indexing : std::uint8_t { xy, ij };

struct MeshgridOptions {
  Indexing indexing = Indexing::xy;
};

/// Each vector, repeated over the grid that they all span. Other shapes are flattened.
[[nodiscard]] std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors,
                                           const MeshgridOptions& options = {});

/// A square matrix with the flattened `x` on diagonal `k`, which is above the main one if positive.
[[nodiscard]] Tensor diagflat(const Tensor& x, std::int64_t k = 0);

/// `diagflat` of a vector, or a copy of diagonal `k` of a matrix.
/// @throws ValueError if `x` is neither.
[[nodiscard]] Tensor diag(const Tensor& x, std::int64_t k = 0);

}  // namespace tercet
