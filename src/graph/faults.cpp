#include "graph/faults.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <string>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::graph {
namespace {

constexpr std::size_t max_unsettled = 32;

}  // namespace

class Faults::Word {
 public:
  Word(Backend& backend, std::vector<IndexCheck> checks)
      : backend_(backend), buffer_(backend.allocate(sizeof(Status))), checks_(std::move(checks)) {
    backend.clear(*buffer_);
  }

  [[nodiscard]] Buffer* buffer() const { return buffer_.get(); }
  [[nodiscard]] bool is_known_clean() const { return clean_; }

  /// The error's message; empty if there was none.
  const std::string& failure() {
    const std::scoped_lock lock(mutex_);
    if (buffer_ == nullptr) return failure_;
    Status status;
    backend_.download(*buffer_, 0, std::as_writable_bytes(std::span(&status, 1)));
    buffer_ = nullptr;
    clean_ = status.failed_check == 0;
    if (!clean_) {
      const IndexCheck& check = checks_.at(status.failed_check - 1);
      failure_ = text("{}: index {} is out of range for axis {} with length {}", check.function,
                      status.index, check.axis, check.length);
    }
    return failure_;
  }

 private:
  Backend& backend_;
  BufferPtr buffer_;
  std::vector<IndexCheck> checks_;
  std::mutex mutex_;
  std::atomic<bool> clean_ = false;
  std::string failure_;
};

Buffer* Faults::add_status(Backend& backend, std::vector<IndexCheck> checks) {
  return words_.emplace_back(std::make_shared<Word>(backend, std::move(checks)))->buffer();
}

void Faults::inherit(const Faults& other) {
  for (const auto& word : other.words_) {
    if (!word->is_known_clean() && std::ranges::find(words_, word) == words_.end()) {
      words_.push_back(word);
    }
  }
  if (words_.size() <= max_unsettled) return;
  std::erase_if(words_, [](const auto& word) { return word->failure().empty(); });
  if (!words_.empty()) words_.resize(1);
}

void Faults::raise() const {
  for (const auto& word : words_) {
    if (const std::string& failure = word->failure(); !failure.empty()) throw IndexError(failure);
  }
}

}  // namespace tercet::graph
