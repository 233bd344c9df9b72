// Writing tables of text.
#include <fcntl.h>
#include <zlib.h>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "io/row_format.hpp"
#include "io/tensor_bytes.hpp"
#include "tercet/errors.hpp"

namespace tercet::io {
namespace {

/// An `OutputFile` that is gzipped if its name says so.
class TextOutput {
 public:
  explicit TextOutput(const NamedFile& name)
      : name_(name),
        file_(name),
        // zlib closes the descriptor that it is given. Its mode "T" passes the bytes through.
        stream_(gzdopen(fcntl(file_.descriptor(), F_DUPFD_CLOEXEC, 0),
                        name.path.extension() == ".gz" ? "wb" : "wbT"),
                gzclose) {
    if (!stream_) name_.fail("create");
  }

  void write(std::string_view characters) {
    if (gzfwrite(characters.data(), 1, characters.size(), stream_.get()) < characters.size())
      name_.fail("write");
  }

  void commit() {
    if (gzclose(stream_.release()) != Z_OK) name_.fail("write");
    file_.commit();
  }

 private:
  NamedFile name_;
  OutputFile file_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> stream_;
};

std::string commented(std::string_view lines, const SavetxtOptions& options) {
  if (lines.empty()) return {};
  std::string result = options.comments;
  for (const char character : lines) {
    result += character;
    if (character == '\n') result += options.comments;
  }
  return result + options.newline;
}

}  // namespace

void savetxt(const std::filesystem::path& path, const Tensor& x, const SavetxtOptions& options) {
  if (x.ndim() != 1 && x.ndim() != 2)
    throw ValueError(text("savetxt: the shape {} is not that of a vector or a matrix", x.shape()));
  const NamedFile name = {"savetxt", path};
  for (const char* packed : {".bz2", ".xz", ".lzma"}) {
    if (path.extension() == packed) name.reject("the only compression is gzip, for '.gz'");
  }
  const std::int64_t columns = x.ndim() == 2 ? x.shape()[1] : 1;
  const RowFormat format(options, columns);
  TensorBytes bytes(x);

  TextOutput file(name);
  file.write(commented(options.header, options));
  std::int64_t written = 0;
  std::string field;
  for (auto piece = bytes.next(); !piece.empty(); piece = bytes.next()) {
    for (std::size_t start = 0; start < piece.size(); start += itemsize(x.dtype())) {
      field.clear();
      format.append(field, read_element(&piece[start], x.dtype()), written++ % columns);
      file.write(field);
    }
  }
  file.write(commented(options.footer, options));
  file.commit();
}

}  // namespace tercet::io
