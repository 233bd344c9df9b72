#include "io/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// NumPy's kind and size, such as "f4".
std::optional<std::string> type_code(DType dtype) {
  if (is_narrow_float(dtype) && dtype != float16) return {};
  // Each name starts with the letter of its kind.
  return text("{}{}", to_string(dtype).front(), itemsize(dtype));
}

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}`.
class HeaderParser {
 public:
  HeaderParser(std::string_view literal, const NamedFile& name) : rest_(literal), name_(name) {}

  NpyHeader parse() {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      if (std::erase(missing, key) == 0) reject(text("has the stray key {}", excerpt(key)));
      expect(":");
      if (key == "descr") read_dtype();
      if (key == "fortran_order") read_order();
      if (key == "shape") read_shape();
      accept(",");
    }
    if (!missing.empty()) reject(text("lacks '{}'", missing.front()));
    return header_;
  }

 private:
  void read_dtype() {
    if (accept("[")) name_.reject("it holds records; save each field as an array of its own");
    const std::string_view descr = quoted();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O')) name_.reject("it holds pickled objects, which are never loaded");
    const auto* found =
        std::ranges::find_if(all_dtypes, [&](DType dtype) { return type_code(dtype) == code; });
    if (found == all_dtypes.end()) {
      name_.reject(text("Tercet has no dtype for its elements, which are {}", excerpt(descr)));
    }
    header_.stored.dtype = *found;
    header_.stored.big_endian = descr.starts_with('>');
  }

  void read_order() {
    header_.fortran_order = accept("True");
    if (!header_.fortran_order) expect("False");
  }

  void read_shape() {
    expect("(");
    while (!accept(")")) {
      std::int64_t length = -1;
      const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), length).ptr;
      if (length < 0) reject(text("has no valid length at {}", excerpt(rest_)));
      if (header_.stored.shape.size() == max_rank) reject(text("has over {} axes", max_rank));
      header_.stored.shape.push_back(length);
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2's long integers.
      if (!accept(",")) return expect(")");
    }
  }

  std::string_view quoted() {
    const bool doubled = accept("\"");
    if (!doubled) expect("'");
    const std::string_view inside = rest_.substr(0, rest_.find(doubled ? '"' : '\''));
    rest_.remove_prefix(inside.size());
    expect(doubled ? "\"" : "'");
    return inside;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) reject(text("needs {} at {}", token, excerpt(rest_)));
  }

  [[noreturn]] void reject(std::string_view problem) const {
    name_.reject(text("its header {}", problem));
  }

  std::string_view rest_;
  const NamedFile& name_;
  NpyHeader header_;
};

/// Reads up to the literal, and gives its length.
std::int64_t read_preamble(Input& file) {
  const NamedFile& name = file.name();
  const std::string start = file.read_text(std::min(std::ssize(magic), file.remaining()));
  if (start.starts_with("PK")) name.reject("it is a zip archive, such as .npz; use load_npz");
  if (start != magic) name.reject("it is not a .npy file; for text, use loadtxt");
  const std::string version = file.read_text(2);
  if (version[0] < 1 || version[0] > 3) {
    name.reject(text("its version is {}, and the format has 1 to 3", static_cast<int>(version[0])));
  }
  std::uint32_t length = 0;
  file.read(std::as_writable_bytes(std::span(&length, 1)).first(version[0] == 1 ? 2 : 4));
  return length;
}

}  // namespace

NpyHeader read_npy_header(Input& file) {
  const NamedFile& name = file.name();
  constexpr std::int64_t longest = 1 << 20;
  const std::int64_t length = read_preamble(file);
  if (length > file.remaining()) name.reject("the file is cut short inside its header");
  if (length > longest) name.reject(text("its header of {} bytes is too long", length));
  NpyHeader header = HeaderParser(file.read_text(length), name).parse();
  if (!header.stored.fits_in(file.remaining())) {
    name.reject(text("the file is cut short: {} bytes are too few for {} of shape {}",
                     file.remaining(), header.stored.dtype, header.stored.shape));
  }
  return header;
}

std::string make_npy_header(const char* function, DType dtype, const Shape& shape) {
  const auto code = type_code(dtype);
  if (!code) {
    throw TypeError(text("{}: the .npy format has no name for {}; cast to float32, which is exact",
                         function, dtype));
  }
  std::string literal = text("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                             itemsize(dtype) == 1 ? '|' : '<', *code, shape);
  // The elements start at a multiple of 64 bytes, after a newline.
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble = magic.size() + 4;
  literal.append(alignment - 1 - ((preamble + literal.size()) % alignment), ' ') += '\n';
  const std::array<char, 4> version_and_length = {1, 0, static_cast<char>(literal.size() & 0xFF),
                                                  static_cast<char>(literal.size() >> 8)};
  return std::string(magic).append(version_and_length.begin(), version_and_length.end()) + literal;
}

}  // namespace tercet::io
