// Files whose every failure is a FileError that names the function and the path.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace tercet::io {

/// A file, and the public function that was asked to use it.
struct NamedFile {
  const char* function;
  std::filesystem::path path;
  std::string part = {};  ///< The member or the tensor in question, as messages call it.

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

/// Bytes of a known number that are read in order: a file, or a member of an archive.
class Input {
 public:
  using Amend = std::function<void(std::span<std::byte>)>;

  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  virtual ~Input() = default;

  [[nodiscard]] const NamedFile& name() const { return name_; }

  /// The bytes that have not been read yet.
  [[nodiscard]] std::int64_t remaining() const { return size_ - position_; }

  /// Fills `destination`. Each piece of it goes to `amend` while it is still in the cache, perhaps
  /// on another thread. No piece splits an element.
  /// @throws ValueError if the bytes end first.
  void read(std::span<std::byte> destination, const Amend& amend = {});

  [[nodiscard]] std::string read_text(std::int64_t length);

 protected:
  Input(NamedFile name, std::int64_t size) : name_(std::move(name)), size_(size) {}

  /// Whether `fetch` takes any position, on several threads at once.
  [[nodiscard]] virtual bool is_random_access() const = 0;

  /// Reads some bytes from `position` on, and gives their number, which is 0 only at the end.
  virtual std::size_t fetch(std::int64_t position, std::span<std::byte> destination) = 0;

 private:
  NamedFile name_;
  std::int64_t size_;
  std::int64_t position_ = 0;
};

class InputFile final : public Input {
 public:
  explicit InputFile(const NamedFile& name);

 private:
  InputFile(const NamedFile& name, Stream stream);

  [[nodiscard]] bool is_random_access() const override { return true; }
  std::size_t fetch(std::int64_t position, std::span<std::byte> destination) override;

  Stream stream_;
};

/// A file that takes its place only once it is complete.
class OutputFile {
 public:
  explicit OutputFile(NamedFile name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view characters) { write(std::as_bytes(std::span(characters))); }
  /// As `fseek` and `ftell`.
  void seek(std::int64_t offset, int whence);
  [[nodiscard]] std::int64_t position() const;
  /// For a library that does the writing itself.
  [[nodiscard]] int descriptor() const { return fileno(stream_.get()); }

  void commit();

 private:
  NamedFile name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;  ///< Empty if there is none to remove.
  bool replaces_ = false;
  Stream stream_;
};

}  // namespace tercet::io
