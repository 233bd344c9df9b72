// Files whose every failure is a FileError that names the function and the path.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tercet::io {

/// A file, and the public function that was asked to use it.
struct NamedFile {
  const char* function;
  std::filesystem::path path;

  /// @throws FileError, with `errno` as the reason why `action` failed.
  [[noreturn]] void fail(std::string_view action) const;

  /// @throws ValueError about the contents.
  [[noreturn]] void reject(std::string_view problem) const;
};

/// Part of a file, short and printable enough for a message.
[[nodiscard]] std::string excerpt(std::string_view contents);

struct CloseFile {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, CloseFile>;

class InputFile {
 public:
  explicit InputFile(NamedFile name);

  /// The bytes that have not been read yet.
  [[nodiscard]] std::int64_t remaining() const { return remaining_; }

  /// @throws ValueError if the file ends first.
  void read(std::span<std::byte> destination);

 private:
  NamedFile name_;
  Stream stream_;
  std::int64_t remaining_ = 0;
};

/// A file that takes its place only once it is complete.
class OutputFile {
 public:
  explicit OutputFile(NamedFile name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  NamedFile name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;  ///< Empty if there is none to remove.
  bool replaces_ = false;
  Stream stream_;
};

}  // namespace tercet::io
