// Compiled kernels, kept on disk from one run to the next.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tercet::cuda {

/// A folder of entries that any number of threads and processes share. Its entries become code on
/// the card, so it is used only if this user alone can write to it. Nothing here throws: a folder
/// that cannot be used, or a damaged entry, costs only the time to compile.
class KernelCache {
 public:
  /// `cuda` under `TERCET_CACHE_DIR`, else under `tercet` in the user's XDG cache. Empty if the
  /// environment names neither.
  [[nodiscard]] static std::filesystem::path default_folder();

  /// Past `most_bytes`, the entries that have lain unused longest go.
  explicit KernelCache(std::filesystem::path folder, std::uintmax_t most_bytes = 256 << 20);

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view value);

 private:
  [[nodiscard]] bool is_private() const;
  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;
  void prune() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
  std::atomic<std::uintmax_t> stored_since_pruning_;
};

}  // namespace tercet::cuda
