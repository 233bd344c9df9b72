// Loading and saving .npy files, and .npz archives of them.
#include <algorithm>

#include "io/npy_header.hpp"
#include "io/zip.hpp"
#include "tercet/io.hpp"
#include "tercet/manipulation.hpp"

namespace tercet::io {
namespace {

constexpr std::string_view npy_extension = ".npy";

Tensor read_npy(Input& input, const LoadOptions& options) {
  auto [stored, fortran_order] = read_npy_header(input);
  if (!fortran_order) return read_tensor(input, stored, options.device);
  // Fortran's order is row-major order with the axes reversed.
  std::ranges::reverse(stored.shape);
  Shape axes;
  for (int axis = stored.shape.size() - 1; axis >= 0; --axis) axes.push_back(axis);
  return permute_dims(read_tensor(input, stored, options.device), axes);
}

NamedTensors read_npz(const NamedFile& name, const LoadOptions& options) {
  const ZipReader archive(name);
  // Whatever is wrong with the last member should show before the first one is allocated.
  for (const ZipMember& member : archive.members()) {
    archive.peek(member, [](Input& input) { static_cast<void>(read_npy_header(input)); });
    archive.check_size(member);
  }
  NamedTensors tensors;
  for (const ZipMember& member : archive.members()) {
    std::string key = member.name;
    if (key.ends_with(npy_extension)) key.resize(key.size() - npy_extension.size());
    archive.read(member, [&](Input& input) { tensors.set(key, read_npy(input, options)); });
  }
  return tensors;
}

/// The .npy file of `x`, which has to outlive it. The elements are computed only once it is read.
ZipContents npy_contents(const char* function, const Tensor& x) {
  const std::string header = make_npy_header(function, x.dtype(), x.shape());
  auto next = [header, &x, elements = std::optional<TensorBytes>(), started = false]() mutable {
    if (!std::exchange(started, true)) return std::as_bytes(std::span(header));
    if (!elements) elements.emplace(x);
    return elements->next();
  };
  return {.size = std::ssize(header) + x.nbytes(), .next = std::move(next)};
}

void write_npz(const NamedFile& name, const NamedTensors& tensors, Compression compression) {
  ZipWriter archive(name, compression);
  for (const auto& [key, tensor] : tensors)
    archive.add(key + std::string(npy_extension), npy_contents(name.function, tensor));
  archive.commit();
}

}  // namespace

Tensor load(const std::filesystem::path& path, const LoadOptions& options) {
  InputFile file({"load", path});
  return read_npy(file, options);
}

NamedTensors load_npz(const std::filesystem::path& path, const LoadOptions& options) {
  return read_npz({"load_npz", path}, options);
}

std::variant<Tensor, NamedTensors> load_any(const std::filesystem::path& path,
                                            const LoadOptions& options) {
  InputFile file({"load", path});
  if (file.remaining() >= 2 && file.read_text(2) == "PK") return read_npz(file.name(), options);
  return load(path, options);
}

void save(const std::filesystem::path& path, const Tensor& x) {
  const std::string header = make_npy_header("save", x.dtype(), x.shape());
  OutputFile file({"save", path});
  file.write(header);
  write_tensor(file, x);
  file.commit();
}

void savez(const std::filesystem::path& path, const NamedTensors& tensors) {
  write_npz({"savez", path}, tensors, Compression::none);
}

void savez_compressed(const std::filesystem::path& path, const NamedTensors& tensors) {
  write_npz({"savez_compressed", path}, tensors, Compression::deflate);
}

}  // namespace tercet::io
