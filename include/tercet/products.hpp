// Products of tensors other than `matmul`. Operands promote, and sums are at least 32 bits wide.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tercet/tensor.hpp"

namespace tercet {

/// Sums the products over the axes `axes1` of `x1`, paired with `axes2` of `x2`. The result has the
/// other axes of `x1`, then those of `x2`.
/// @throws ValueError if paired axes differ in length.
[[nodiscard]] Tensor tensordot(const Tensor& x1, const Tensor& x2, const Shape& axes1,
                               const Shape& axes2);

/// The same over the last `axes` axes of `x1` and the first of `x2`.
[[nodiscard]] Tensor tensordot(const Tensor& x1, const Tensor& x2, int axes = 2);

struct VecdotOptions {
  int axis = -1;  ///< Of each operand.
};

/// The sum of `conj(x1) * x2` along an axis. The other axes broadcast.
/// @throws ValueError if the vectors differ in length.
[[nodiscard]] Tensor vecdot(const Tensor& x1, const Tensor& x2, const VecdotOptions& options = {});

/// The Kronecker product: a block for each element of `a`, which is that element times `b`.
[[nodiscard]] Tensor kron(const Tensor& a, const Tensor& b);

/// A sum of products in Einstein's notation, as NumPy reads it.
///
/// Letters name the axes of each operand, and `...` those that are left. The result has the letters
/// after `->`; without that, `...` and then the letters that come once, in ASCII order. A letter
/// that one operand repeats takes a diagonal, and axes of length 1 broadcast. One operand with
/// nothing to sum gives a view.
///
/// Operands are multiplied in pairs, by `matmul`. The order is the one with the fewest
/// multiplications for up to five operands, and the best that a bounded search finds for more.
///
///     einsum("ij,jk,k", {a, b, v});  // matmul(a, matmul(b, v))
///
/// @throws ValueError if `subscripts` is malformed, or does not suit the operands.
[[nodiscard]] Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

/// Which results a convolution gives: wherever the vectors overlap, as many in the middle as the
/// longer has elements, or only where the shorter lies within the longer.
enum class ConvolveMode : std::uint8_t { full, same, valid };

struct ConvolveOptions {
  ConvolveMode mode = ConvolveMode::full;
};

/// The convolution of two vectors, summed directly and without storing the products.
///
///     convolve(asarray({1, 2, 3}), asarray({1, 1}));  // [1, 3, 5, 3]
///
/// @throws ValueError if either is empty or has more than one axis.
[[nodiscard]] Tensor convolve(const Tensor& a, const Tensor& v,
                              const ConvolveOptions& options = {});

}  // namespace tercet
