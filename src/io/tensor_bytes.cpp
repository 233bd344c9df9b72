#include "io/tensor_bytes.hpp"

#include <algorithm>
#include <cstring>

#include "ops/support.hpp"
#include "tercet/evaluation.hpp"
#include "tercet/manipulation.hpp"

namespace tercet::io {
namespace {

std::uint16_t swapped(std::uint16_t word) { return __builtin_bswap16(word); }
std::uint32_t swapped(std::uint32_t word) { return __builtin_bswap32(word); }
std::uint64_t swapped(std::uint64_t word) { return __builtin_bswap64(word); }

template <class Word>
void swap_words(std::span<std::byte> bytes) {
  for (std::size_t start = 0; start < bytes.size(); start += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, &bytes[start], sizeof(Word));
    word = swapped(word);
    std::memcpy(&bytes[start], &word, sizeof(Word));
  }
}

/// Kernels count on a boolean being 0 or 1.
void clean_booleans(std::span<std::byte> flags) {
  for (std::byte& flag : flags) flag = flag == std::byte{0} ? std::byte{0} : std::byte{1};
}

Input::Amend amendment_for(const StoredTensor& stored) {
  if (stored.dtype == bool_) return clean_booleans;
  if (!stored.big_endian) return {};
  switch (itemsize(real_dtype(stored.dtype))) {
    case 2: return swap_words<std::uint16_t>;
    case 4: return swap_words<std::uint32_t>;
    case 8: return swap_words<std::uint64_t>;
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
