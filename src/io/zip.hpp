// Zip archives. The name of a member is only ever text: nothing is extracted to the disk.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/files.hpp"

struct zip;

namespace tercet::io {

using ZipHandle = std::unique_ptr<zip, void (*)(zip*)>;

/// What the archive's directory says of a member.
struct ZipMember {
  std::string name;
  std::uint64_t index = 0;
  std::int64_t size = 0;
  std::int64_t packed_size = 0;
};

class ZipReader {
 public:
  using Reading = std::function<void(Input&)>;

  /// @throws ValueError if the directory is damaged, or claims more bytes than the file has.
  explicit ZipReader(NamedFile name);

  /// Without the folders.
  [[nodiscard]] const std::vector<ZipMember>& members() const { return members_; }

  /// Gives the contents of a member to `reading`.
  void peek(const ZipMember& member, const Reading& reading) const;

  /// The same, and then holds the whole member against its size and its checksum.
  void read(const ZipMember& member, const Reading& reading) const;

  /// Makes sure that a member which claims to be far larger than its packed bytes really is.
  void check_size(const ZipMember& member) const;

 private:
  NamedFile name_;
  ZipHandle archive_;
  std::vector<ZipMember> members_;
};

enum class Compression : std::uint8_t { none, deflate };

struct ZipContents {
  std::int64_t size = 0;
  /// Gives the next bytes, which last until its next call. It is dropped after the last ones.
  std::function<std::span<const std::byte>()> next;
};

/// An archive that takes its place only once it is complete, as an `OutputFile` does.
class ZipWriter {
 public:
  ZipWriter(NamedFile name, Compression compression);
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter();

  /// @throws ValueError if no member can have this name.
  void add(const std::string& name, ZipContents contents);

  /// Reads the contents of the members, and writes the archive.
  void commit();

 private:
  struct Streams;

  NamedFile name_;
  Compression compression_;
  std::unique_ptr<Streams> streams_;
  ZipHandle archive_;
};

}  // namespace tercet::io
