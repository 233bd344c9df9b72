// Index errors that a device may have met, and that nobody has looked for yet.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/backend.hpp"

namespace tercet::graph {

/// What one check of a kernel guards, for the error's message.
struct IndexCheck {
  const char* function = "";
  std::int64_t axis = 0;
  std::int64_t length = 0;
};

/// The status words of the kernels that a value was computed by, directly or not.
class Faults {
 public:
  /// Adds a fresh status, for a kernel with these checks to report to.
  [[nodiscard]] Buffer* add_status(Backend& backend, std::vector<IndexCheck> checks);

  /// Takes on the statuses of `other`. Past a few dozen, it waits for the device to settle them.
  void inherit(const Faults& other);

  [[nodiscard]] bool empty() const { return words_.empty(); }

  /// Waits for the kernels.
  /// @throws IndexError if one of them met an index that is out of range.
  void raise() const;

 private:
  class Word;

  std::vector<std::shared_ptr<Word>> words_;
};

}  // namespace tercet::graph
