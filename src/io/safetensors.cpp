// The safetensors format: the length of a JSON header, the header, and the tensors' bytes.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/tensor_bytes.hpp"
#include "tercet/errors.hpp"
#include "tercet/io.hpp"

namespace tercet::io {
namespace {

using Json = nlohmann::json;

constexpr const char* metadata_key = "__metadata__";
constexpr std::uint64_t longest_json_header = 100'000'000;

struct DTypeCode {
  DType dtype;
  std::string_view code;
};

constexpr std::array<DTypeCode, 16> dtype_codes = {{
    {bool_, "BOOL"},
    {int8, "I8"},
    {int16, "I16"},
    {int32, "I32"},
    {int64, "I64"},
    {uint8, "U8"},
    {uint16, "U16"},
    {uint32, "U32"},
    {uint64, "U64"},
    {float8_e4m3fn, "F8_E4M3"},
    {float8_e5m2, "F8_E5M2"},
    {float16, "F16"},
    {bfloat16, "BF16"},
    {float32, "F32"},
    {float64, "F64"},
    {complex64, "C64"},
}};

/// A tensor, and where its bytes lie among those after the header.
struct PlacedTensor {
  std::string name;
  StoredTensor stored;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

Json read_json_header(InputFile& file) {
  std::uint64_t length = 0;
  file.read(std::as_writable_bytes(std::span(&length, 1)));
  if (std::cmp_greater(length, file.remaining())) {
    file.name().reject(
        text("it is cut short, or is not a safetensors file: its header claims {} bytes", length));
  }
  if (length > longest_json_header)
    file.name().reject(text("its header of {} bytes is too long", length));
  Json header = Json::parse(file.read_text(static_cast<std::int64_t>(length)), nullptr,
                            /*allow_exceptions=*/false);
  if (!header.is_object()) file.name().reject("its header is not a JSON object");
  return header;
}

/// The list `key` of a tensor's entry.
Shape counts_in(const Json& entry, const char* key, const NamedFile& name) {
  const auto list = entry.find(key);
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && std::in_range<std::int64_t>(item.get<std::uint64_t>());
  };
  if (list == entry.end() || !list->is_array() || list->size() > max_rank ||
      !std::all_of(list->begin(), list->end(), is_count)) {
    name.reject(text("its {} has to be a list of at most {} whole numbers", key, max_rank));
  }
  Shape counts;
  for (const Json& item : *list) counts.push_back(item.get<std::int64_t>());
  return counts;
}

DType dtype_in(const Json& entry, const NamedFile& name) {
  const auto code = entry.find("dtype");
  if (code == entry.end() || !code->is_string()) name.reject("it has no dtype");
  const auto& given = code->get_ref<const std::string&>();
  const auto* found = std::ranges::find(dtype_codes, given, &DTypeCode::code);
  if (found == dtype_codes.end()) name.reject(text("Tercet has no dtype for {}", excerpt(given)));
  return found->dtype;
}

NamedFile tensor_in(const NamedFile& file, const std::string& key) {
  return {.function = file.function, .path = file.path, .part = "tensor " + excerpt(key)};
}

PlacedTensor parse_entry(const std::string& key, const Json& entry, const NamedFile& file) {
  const NamedFile name = tensor_in(file, key);
  const StoredTensor stored = {.dtype = dtype_in(entry, name),
                               .shape = counts_in(entry, "shape", name)};
  const Shape offsets = counts_in(entry, "data_offsets", name);
  const std::int64_t length = offsets.size() == 2 ? offsets[1] - offsets[0] : -1;
  if (length < 0 || !stored.fits_in(length) || (length > 0 && stored.fits_in(length - 1))) {
    name.reject(text("its data_offsets {} do not suit {} of shape {}", offsets, stored.dtype,
                     stored.shape));
  }
  return {.name = key, .stored = stored, .begin = offsets[0], .end = offsets[1]};
}

/// The tensors in the order of their bytes, which have to fill the rest of `file`.
std::vector<PlacedTensor> placed_tensors(const Json& header, const InputFile& file) {
  std::vector<PlacedTensor> tensors;
  for (const auto& [key, entry] : header.get_ref<const Json::object_t&>()) {
    if (key != metadata_key) tensors.push_back(parse_entry(key, entry, file.name()));
  }
  std::ranges::stable_sort(
      tensors, {}, [](const PlacedTensor& tensor) { return std::pair(tensor.begin, tensor.end); });
  std::int64_t covered = 0;
  for (const PlacedTensor& tensor : tensors) {
    if (tensor.begin != covered) {
      tensor_in(file.name(), tensor.name)
          .reject(text("it starts at byte {}, not at {} where the one before it ends", tensor.begin,
                       covered));
    }
    covered = tensor.end;
  }
  if (covered != file.remaining()) {
    file.name().reject(text("the file is {}: its tensors take {} bytes and it has {}",
                            covered > file.remaining() ? "cut short" : "too long", covered,
                            file.remaining()));
  }
  return tensors;
}

std::string make_json_header(const NamedFile& name,
                             const std::vector<const NamedTensors::Entry*>& entries,
                             const Metadata& metadata) {
  Json header = Json::object();
  if (!metadata.empty()) header[metadata_key] = metadata;
  std::int64_t offset = 0;
  for (const NamedTensors::Entry* entry : entries) {
    const auto& [key, x] = *entry;
    if (key == metadata_key) name.reject(text("the format reserves the name {}", metadata_key));
    const auto* found = std::ranges::find(dtype_codes, x.dtype(), &DTypeCode::dtype);
    if (found == dtype_codes.end()) {
      throw TypeError(text("{}: the format has no name for {}, the dtype of {}; use savez",
                           name.function, x.dtype(), excerpt(key)));
    }
    Json& described = header[key];
    described["dtype"] = found->code;
    described["shape"] = std::vector(x.shape().begin(), x.shape().end());
    described["data_offsets"] = std::vector{offset, offset + x.nbytes()};
    offset += x.nbytes();
  }
  try {
    return header.dump();
  } catch (const Json::type_error&) {
    name.reject("the names and the metadata have to be UTF-8");
  }
}

}  // namespace

NamedTensors load_safetensors(const std::filesystem::path& path, const LoadOptions& options) {
  InputFile file({"load_safetensors", path});
  const std::vector<PlacedTensor> placed = placed_tensors(read_json_header(file), file);
  NamedTensors tensors;
  for (const PlacedTensor& tensor : placed)
    tensors.set(tensor.name, read_tensor(file, tensor.stored, options.device));
  return tensors;
}

Metadata load_safetensors_metadata(const std::filesystem::path& path) {
  InputFile file({"load_safetensors_metadata", path});
  const Json header = read_json_header(file);
  const auto metadata = header.find(metadata_key);
  if (metadata == header.end() || metadata->is_null()) return {};
  try {
    return metadata->get<Metadata>();
  } catch (const Json::type_error&) {
    file.name().reject("its metadata has to map strings to strings");
  }
}

void save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors,
                      const SaveSafetensorsOptions& options) {
  // The widest dtypes come first, after a padded header, so that a reader that maps the file finds
  // every tensor aligned.
  std::vector<const NamedTensors::Entry*> entries;
  for (const NamedTensors::Entry& entry : tensors) entries.push_back(&entry);
  std::ranges::stable_sort(entries, std::greater(),
                           [](const auto* entry) { return itemsize(entry->second.dtype()); });
  const NamedFile name = {"save_safetensors", path};
  std::string header = make_json_header(name, entries, options.metadata);
  constexpr std::size_t alignment = 8;
  header.append((alignment - (header.size() % alignment)) % alignment, ' ');
  const std::uint64_t length = header.size();
  if (length > longest_json_header) name.reject(text("a header of {} bytes is too long", length));

  OutputFile file(name);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(header);
  for (const NamedTensors::Entry* entry : entries) write_tensor(file, entry->second);
  file.commit();
}

}  // namespace tercet::io
