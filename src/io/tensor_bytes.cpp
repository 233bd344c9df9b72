#include "io/tensor_bytes.hpp"

#include <algorithm>
#include <cstring>

#include "ops/support.hpp"
#include "tercet/evaluation.hpp"
#include "tercet/manipulation.hpp"

namespace tercet::io {
namespace {

/// Reverses each run of `width` bytes. Going by pairs of bytes needs only the vector instructions
/// that every processor has.
template <int width>
void swap_words(std::span<std::byte> bytes) {
  using Pairs [[gnu::vector_size(16)]] = std::uint16_t;
  constexpr int last = (width / 2) - 1;
  for (; bytes.size() >= sizeof(Pairs); bytes = bytes.subspan(sizeof(Pairs))) {
    Pairs pairs;
    std::memcpy(&pairs, bytes.data(), sizeof(Pairs));
    pairs = __builtin_shufflevector(pairs, pairs, 0 ^ last, 1 ^ last, 2 ^ last, 3 ^ last, 4 ^ last,
                                    5 ^ last, 6 ^ last, 7 ^ last);
    pairs = (pairs << 8) | (pairs >> 8);
    std::memcpy(bytes.data(), &pairs, sizeof(Pairs));
  }
  for (; !bytes.empty(); bytes = bytes.subspan(width)) std::ranges::reverse(bytes.first(width));
}

/// Kernels count on a boolean being 0 or 1.
void clean_booleans(std::span<std::byte> flags) {
  for (std::byte& flag : flags) flag = flag == std::byte{0} ? std::byte{0} : std::byte{1};
}

Input::Amend amendment_for(const StoredTensor& stored) {
  if (stored.dtype == bool_) return clean_booleans;
  if (!stored.big_endian) return {};
  switch (itemsize(real_dtype(stored.dtype))) {
    case 2: return swap_words<2>;
    case 4: return swap_words<4>;
    case 8: return swap_words<8>;
    default: return {};
  }
}

}  // namespace

bool StoredTensor::fits_in(std::int64_t bytes) const {
  if (std::ranges::count(shape, 0) > 0) return true;
  // Dividing cannot overflow, as the product could.
  std::int64_t room = bytes / itemsize(dtype);
  for (const std::int64_t length : shape) room /= length;
  return room > 0;
}

Tensor read_tensor(Input& input, const StoredTensor& stored, const std::optional<Device>& device) {
  const Device destination = device ? *device : default_device();
  ops::check_shape(input.name().function, stored.shape);
  graph::require_dtype(input.name().function, backend_of(destination), stored.dtype);
  Backend& host = backend_of(Device());
  const Array array = host.allocate(stored.dtype, stored.shape);
  const auto length = static_cast<std::size_t>(array.size() * itemsize(stored.dtype));
  input.read({array.data<std::byte>(), length}, amendment_for(stored));
  return graph::tensor_of(graph::stored_value(host, array)).to_device(destination);
}

TensorBytes::TensorBytes(const Tensor& x) : flat_(reshape(x, {x.size()})) { eval(flat_); }

std::span<const std::byte> TensorBytes::next() {
  constexpr std::int64_t piece_bytes = 1 << 22;
  const std::int64_t stop =
      std::min(start_ + (piece_bytes / itemsize(flat_.dtype())), flat_.size());
  const Tensor part = flat_[Slice{.start = std::exchange(start_, stop), .stop = stop}].alias();
  piece_.resize(static_cast<std::size_t>(part.nbytes()));
  part.copy_to(piece_, part.dtype());
  return piece_;
}

void write_tensor(OutputFile& file, const Tensor& x) {
  TensorBytes bytes(x);
  for (auto piece = bytes.next(); !piece.empty(); piece = bytes.next()) file.write(piece);
}

}  // namespace tercet::io
