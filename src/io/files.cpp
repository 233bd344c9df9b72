#include "io/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::io {

void NamedFile::fail(std::string_view action) const {
  const std::error_code code(errno, std::generic_category());
  throw FileError(text("{}: cannot {} '{}': {}", function, action, path.string(), code.message()),
                  code);
}

void NamedFile::reject(std::string_view problem) const {
  throw ValueError(text("{}: '{}': {}", function, path.string(), problem));
}

std::string excerpt(std::string_view contents) {
  constexpr std::size_t longest = 60;
  std::string shown;
  for (const char character : contents.substr(0, longest)) {
    const auto code = static_cast<unsigned char>(character);
    shown += code < ' ' ? text("\\x{:02x}", code) : std::string(1, character);
  }
  return text("'{}{}'", shown, contents.size() > longest ? "..." : "");
}

InputFile::InputFile(NamedFile name)
    : name_(std::move(name)), stream_(std::fopen(name_.path.c_str(), "rbe")) {
  struct stat status{};
  if (!stream_ || fstat(fileno(stream_.get()), &status) != 0) name_.fail("open");
  if (!S_ISREG(status.st_mode)) {
    // Only a regular file has a length to hold its header against.
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    name_.fail("read");
  }
  remaining_ = status.st_size;
}

void InputFile::read(std::span<std::byte> destination) {
  if (destination.empty()) return;
  if (std::fread(destination.data(), 1, destination.size(), stream_.get()) < destination.size()) {
    if (std::ferror(stream_.get()) != 0) name_.fail("read");
    name_.reject("the file is cut short");
  }
  remaining_ -= std::ssize(destination);
}

OutputFile::OutputFile(NamedFile name) : name_(std::move(name)), target_(name_.path) {
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    // A pipe or a device is written to, never replaced.
    stream_.reset(std::fopen(target_.c_str(), "wbe"));
    if (!stream_) name_.fail("open");
    return;
  }
  if (exists) {
    if (access(target_.c_str(), W_OK) != 0) name_.fail("open");
    target_ = std::filesystem::canonical(target_);  // A link stays a link.
    replaces_ = true;
  }
  static std::atomic<int> drafts = 0;
  do {
    draft_ = target_.parent_path() / text(".tercet-{}-{}.tmp", getpid(), drafts++);
    stream_.reset(std::fopen(draft_.c_str(), "wbxe"));
  } while (!stream_ && errno == EEXIST);
  if (!stream_) name_.fail("create");
  if (exists) fchmod(fileno(stream_.get()), old.st_mode & ACCESSPERMS);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) < bytes.size()) name_.fail("write");
}

void OutputFile::commit() {
  if (std::fflush(stream_.get()) != 0) name_.fail("write");
  // The old contents must not go before the new ones are on the disk.
  if (replaces_ && fsync(fileno(stream_.get())) != 0) name_.fail("write");
  if (std::fclose(stream_.release()) != 0) name_.fail("write");
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) name_.fail("replace");
  draft_.clear();
}

}  // namespace tercet::io
