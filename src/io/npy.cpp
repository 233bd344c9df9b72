// Loading and saving .npy files.
#include <algorithm>

#include "io/npy_header.hpp"
#include "tercet/creation.hpp"
#include "tercet/evaluation.hpp"
#include "tercet/interop.hpp"
#include "tercet/io.hpp"
#include "tercet/manipulation.hpp"

namespace tercet::io {
namespace {

/// Fills a new tensor on the CPU from the file.
Tensor read_elements(InputFile& file, const NpyHeader& header, const Shape& shape) {
  Tensor x = empty(shape, {.dtype = header.dtype, .device = Device()});
  const SharedMemory memory = share_memory(x);
  const std::span bytes(static_cast<std::byte*>(memory.data), static_cast<std::size_t>(x.nbytes()));
  file.read(bytes);
  const int width = itemsize(real_dtype(header.dtype));
  for (auto word = bytes.begin(); header.big_endian && word != bytes.end(); word += width) {
    std::reverse(word, word + width);
  }
  if (header.dtype == bool_) {
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});
  }
  return x;
}

}  // namespace

Tensor load(const std::filesystem::path& path, const LoadOptions& options) {
  const NamedFile name = {"load", path};
  InputFile file(name);
  const NpyHeader header = read_npy_header(file, name);

  // Fortran's order is row-major order with the axes reversed.
  Shape stored = header.shape;
  Shape axes;
  for (int axis = 0; axis < stored.size(); ++axis) axes.push_back(axis);
  if (header.fortran_order) {
    std::ranges::reverse(stored);
    std::ranges::reverse(axes);
  }
  const Device device = options.device ? *options.device : default_device();
  const Tensor x = read_elements(file, header, stored);
  return permute_dims(x.to_device(device), axes);
}

void save(const std::filesystem::path& path, const Tensor& x) {
  const std::string header = make_npy_header("save", x.dtype(), x.shape());
  Tensor flat = reshape(x, {x.size()});
  eval(flat);

  OutputFile file({"save", path});
  file.write(std::as_bytes(std::span(header)));
  // In pieces, so that the host needs no room for a second copy.
  const std::int64_t piece = (std::int64_t{1} << 22) / itemsize(x.dtype());
  std::vector<std::byte> bytes;
  for (std::int64_t start = 0; start < flat.size(); start += piece) {
    const Tensor part = flat[Slice{start, start + piece}].alias();
    bytes.resize(static_cast<std::size_t>(part.nbytes()));
    part.copy_to(bytes, part.dtype());
    file.write(bytes);
  }
  file.commit();
}

}  // namespace tercet::io
