#include "io/zip.hpp"

#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <exception>
#include <utility>

#include "core/text.hpp"

namespace tercet::io {
namespace zip_streams {

struct ZipError : zip_error_t {
  explicit ZipError(int code = ZIP_ER_OK) : zip_error_t{} { zip_error_init_with_code(this, code); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(this); }
};

[[noreturn]] void refuse_archive(const NamedFile& name, zip_error_t* error) {
  if (zip_error_system_type(error) == ZIP_ET_SYS && zip_error_code_system(error) != 0) {
    errno = zip_error_code_system(error);
    name.fail("read");
  }
  name.reject(text("the .npz archive is damaged or cut short: {}", zip_error_strerror(error)));
}

NamedFile member_of(const NamedFile& archive, const std::string& member) {
  return {.function = archive.function, .path = archive.path, .part = "member " + excerpt(member)};
}

class MemberInput final : public Input {
 public:
  MemberInput(zip_t* archive, const NamedFile& archive_name, const ZipMember& member)
      : Input(member_of(archive_name, member.name), member.size),
        file_(zip_fopen_index(archive, member.index, 0), zip_fclose) {
    if (!file_) refuse_archive(name(), zip_get_error(archive));
  }

  /// libzip compares the checksum when a read meets the end.
  void read_to_end() {
    constexpr std::int64_t piece = 1 << 16;
    while (remaining() > 0) static_cast<void>(read_text(std::min(piece, remaining())));
    std::byte extra{};
    if (fetch(0, {&extra, 1}) > 0) name().reject("it is longer than the archive's directory says");
  }

 private:
  [[nodiscard]] bool is_random_access() const override { return false; }

  std::size_t fetch(std::int64_t /*position*/, std::span<std::byte> destination) override {
    const zip_int64_t count = zip_fread(file_.get(), destination.data(), destination.size());
    if (count < 0) refuse_archive(name(), zip_file_get_error(file_.get()));
    return static_cast<std::size_t>(count);
  }

  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

/// One of libzip's sources. An exception cannot pass through C, so it waits in `failure`.
class ZipStream {
 public:
  explicit ZipStream(std::exception_ptr& failure) : failure_(failure) {}
  ZipStream(const ZipStream&) = delete;
  ZipStream& operator=(const ZipStream&) = delete;
  virtual ~ZipStream() = default;

  [[nodiscard]] zip_source_t* source() {
    zip_source_t* made = zip_source_function_create(callback, this, nullptr);
    if (made == nullptr) throw std::bad_alloc();
    return made;
  }

 protected:
  virtual zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t length) = 0;

  static zip_int64_t report_size(void* data, std::int64_t size) {
    auto* status = static_cast<zip_stat_t*>(data);
    zip_stat_init(status);
    status->valid = ZIP_STAT_SIZE;
    status->size = static_cast<zip_uint64_t>(size);
    return sizeof(zip_stat_t);
  }

 private:
  static zip_int64_t callback(void* self, void* data, zip_uint64_t length,
                              zip_source_cmd_t command) noexcept {
    auto& stream = *static_cast<ZipStream*>(self);
    if (command == ZIP_SOURCE_ERROR) {
      const ZipError cancelled(ZIP_ER_CANCELLED);
      return zip_error_to_data(&cancelled, data, length);
    }
    try {
      return stream.obey(command, data, length);
    } catch (...) {
      if (!stream.failure_) stream.failure_ = std::current_exception();
      return -1;
    }
  }

  std::exception_ptr& failure_;
};

/// The contents of a new member.
class ContentsStream final : public ZipStream {
 public:
  ContentsStream(std::exception_ptr& failure, ZipContents contents)
      : ZipStream(failure), contents_(std::move(contents)) {}

 private:
  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT: return report_size(data, contents_.size);
      case ZIP_SOURCE_READ: return read(data, length);
      case ZIP_SOURCE_CLOSE: contents_.next = nullptr; return 0;
      default: return 0;
    }
  }

  zip_int64_t read(void* destination, std::size_t room) {
    if (unread_.empty()) unread_ = contents_.next();
    const std::size_t count = std::min(room, unread_.size());
    std::copy_n(unread_.begin(), count, static_cast<std::byte*>(destination));
    unread_ = unread_.subspan(count);
    return static_cast<zip_int64_t>(count);
  }

  ZipContents contents_;
  std::span<const std::byte> unread_;
};

/// The archive itself, which is empty to a reader.
class ArchiveStream final : public ZipStream {
 public:
  ArchiveStream(std::exception_ptr& failure, const NamedFile& name)
      : ZipStream(failure), file_(name) {}

  void commit() { file_.commit(); }

 private:
  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return report_size(data, 0);
      case ZIP_SOURCE_TELL_WRITE: return file_.position();
      case ZIP_SOURCE_WRITE:
        file_.write({static_cast<const std::byte*>(data), length});
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto* seek = static_cast<const zip_source_args_seek_t*>(data);
        file_.seek(seek->offset, seek->whence);
        return 0;
      }
      default: return 0;
    }
  }

  OutputFile file_;
};

}  // namespace zip_streams

using namespace zip_streams;

ZipReader::ZipReader(NamedFile name) : name_(std::move(name)), archive_(nullptr, zip_discard) {
  auto room = static_cast<zip_uint64_t>(InputFile(name_).remaining());
  int code = ZIP_ER_OK;
  archive_.reset(zip_open(name_.path.c_str(), ZIP_RDONLY, &code));
  if (!archive_) {
    ZipError error(code);
    refuse_archive(name_, &error);
  }
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive_.get(), 0));
  for (zip_uint64_t index = 0; index < count; ++index) {
    zip_stat_t status;
    if (zip_stat_index(archive_.get(), index, 0, &status) != 0)
      refuse_archive(name_, zip_get_error(archive_.get()));
    const std::string member = status.name;
    if (member.ends_with('/') && status.size == 0) continue;
    const bool is_stored = status.comp_method == ZIP_CM_STORE;
    if (status.comp_size > room || status.size > (is_stored ? status.comp_size : INT64_MAX)) {
      member_of(name_, member)
          .reject(text("the file is cut short: it cannot hold {} bytes", status.size));
    }
    room -= status.comp_size;
    members_.push_back({.name = member,
                        .index = index,
                        .size = static_cast<std::int64_t>(status.size),
                        .packed_size = static_cast<std::int64_t>(status.comp_size)});
  }
}

void ZipReader::peek(const ZipMember& member, const Reading& reading) const {
  MemberInput input(archive_.get(), name_, member);
  reading(input);
}

void ZipReader::read(const ZipMember& member, const Reading& reading) const {
  MemberInput input(archive_.get(), name_, member);
  reading(input);
  input.read_to_end();
}

void ZipReader::check_size(const ZipMember& member) const {
  // Only unpacking tells the true size. That is quick for what packs well, and a lie about the rest
  // cannot cost much more memory than the file's own size.
  constexpr std::int64_t trusted_ratio = 4;
  if (member.size / trusted_ratio > member.packed_size) read(member, [](Input& /*unread*/) {});
}

struct ZipWriter::Streams {
  explicit Streams(const NamedFile& name) : archive(failure, name) {}

  std::exception_ptr failure;
  ArchiveStream archive;
  std::deque<ContentsStream> members;
};

ZipWriter::ZipWriter(NamedFile name, Compression compression)
    : name_(std::move(name)),
      compression_(compression),
      streams_(std::make_unique<Streams>(name_)),
      archive_(nullptr, zip_discard) {
  zip_source_t* source = streams_->archive.source();
  ZipError error;
  archive_.reset(zip_open_from_source(source, ZIP_CREATE | ZIP_TRUNCATE, &error));
  if (!archive_) {
    zip_source_free(source);
    name_.reject(zip_error_strerror(&error));
  }
  zip_set_archive_flag(archive_.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
}

ZipWriter::~ZipWriter() = default;

void ZipWriter::add(const std::string& name, ZipContents contents) {
  zip_source_t* source =
      streams_->members.emplace_back(streams_->failure, std::move(contents)).source();
  const bool is_plain = name.size() <= UINT16_MAX && name.find('\0') == std::string::npos;
  const zip_int64_t index =
      is_plain ? zip_file_add(archive_.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8) : -1;
  if (index < 0) {
    zip_source_free(source);
    member_of(name_, name).reject("a name has to be UTF-8 of under 64 KiB, with no null character");
  }
  // zlib's own default; libzip's is the slowest level.
  constexpr zip_uint32_t level = 6;
  // With the format's first day as their date, equal tensors give equal files.
  constexpr zip_uint16_t first_of_january_1980 = (1 << 5) | 1;
  const zip_int32_t method = compression_ == Compression::none ? ZIP_CM_STORE : ZIP_CM_DEFLATE;
  if (zip_set_file_compression(archive_.get(), index, method, level) != 0 ||
      zip_file_set_dostime(archive_.get(), index, 0, first_of_january_1980, 0) != 0) {
    name_.reject(zip_strerror(archive_.get()));
  }
}

void ZipWriter::commit() {
  zip_t* archive = archive_.release();
  // Closing frees the archive, unless it fails.
  if (zip_close(archive) != 0) archive_.reset(archive);
  if (streams_->failure) std::rethrow_exception(streams_->failure);
  if (archive_) name_.reject(zip_strerror(archive_.get()));
  streams_->archive.commit();
}

}  // namespace tercet::io
