#include "ops/einsum_subscripts.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "core/text.hpp"
#include "ops/checks.hpp"
#include "tercet/errors.hpp"

namespace tercet::ops {
namespace {

constexpr std::string_view einsum_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

std::string name_of_label(std::int64_t label) {
  return label < max_rank ? "an axis of '...'" : text("'{}'", einsum_letters[label - max_rank]);
}

/// The labels of the last `count` axes that `...` can stand for, so that they align to the right.
Shape ellipsis_labels(int count) {
  return other_axes({}, max_rank).slice(max_rank - count, max_rank);
}

class SubscriptReader {
 public:
  SubscriptReader(std::string_view subscripts, const std::vector<Tensor>& operands)
      : subscripts_(subscripts) {
    const std::size_t arrow = subscripts.find("->");
    std::string_view rest = subscripts.substr(0, arrow);
    const auto terms = std::ranges::count(rest, ',') + 1;
    if (terms != std::ssize(operands))
      refuse(
          text("there are subscripts for {} operands, and {} were given", terms, operands.size()));
    for (const Tensor& operand : operands) {
      const std::string_view term = rest.substr(0, rest.find(','));
      add_operand(term, operand.shape());
      rest.remove_prefix(std::min(term.size() + 1, rest.size()));
    }
    labels_.result = arrow == std::string_view::npos
                         ? implicit_result()
                         : explicit_result(subscripts.substr(arrow + 2));
    check_shape("einsum", pick(labels_.lengths, labels_.result));
  }

  EinsumLabels take() && { return std::move(labels_); }

 private:
  struct Written {
    Shape letters = {};
    std::optional<int> ellipsis = {};  ///< Its place among them.
  };

  [[noreturn]] void refuse(const std::string& problem) const {
    throw ValueError(text("einsum: in '{}', {}", subscripts_, problem));
  }

  [[nodiscard]] Written read(std::string_view term) const {
    Written written;
    for (std::size_t at = 0; at < term.size(); ++at) {
      if (const auto letter = einsum_letters.find(term[at]); letter != std::string_view::npos) {
        written.letters.push_back(max_rank + static_cast<std::int64_t>(letter));
      } else if (term.substr(at).starts_with("...") && !written.ellipsis) {
        written.ellipsis = written.letters.size();
        at += 2;
      } else if (term[at] != ' ') {
        refuse(text("'{}' has to be made of ASCII letters and at most one '...'", term));
      }
    }
    return written;
  }

  void add_operand(std::string_view term, const Shape& shape) {
    const auto [letters, ellipsis] = read(term);
    const int unnamed = shape.size() - letters.size();
    if (unnamed < 0 || (unnamed > 0 && !ellipsis)) {
      refuse(text("'{}' names {} axes, and operand {} has shape {}", term, letters.size(),
                  labels_.operands.size(), shape));
    }
    ellipsis_rank_ = std::max(ellipsis_rank_, unnamed);
    const int place = ellipsis.value_or(0);
    const Shape labels = splice(letters, place, place, ellipsis_labels(unnamed));
    for (int axis = 0; axis < shape.size(); ++axis) {
      const auto first = std::ranges::find(labels, labels[axis]) - labels.begin();
      add_axis(labels[axis], shape[axis]);
      if (shape[first] != shape[axis]) refuse_lengths(labels[axis], shape[first], shape[axis]);
    }
    labels_.operands.push_back(labels);
  }

  void add_axis(std::int64_t label, std::int64_t length) {
    ++occurrences_[label];
    std::int64_t& known = labels_.lengths[label];
    if (known == 1) known = length;
    if (length != 1 && length != known) refuse_lengths(label, known, length);
  }

  [[noreturn]] void refuse_lengths(std::int64_t label, std::int64_t known,
                                   std::int64_t length) const {
    refuse(text("{} has length {}, and then length {} in operand {}", name_of_label(label), known,
                length, labels_.operands.size()));
  }

  [[nodiscard]] Shape implicit_result() const {
    Shape result = ellipsis_labels(ellipsis_rank_);
    for (int label = max_rank; label < einsum_label_limit; ++label) {
      if (occurrences_[label] == 1) result.push_back(label);
    }
    return result;
  }

  [[nodiscard]] Shape explicit_result(std::string_view term) const {
    const auto [letters, ellipsis] = read(term);
    for (const std::int64_t label : letters) {
      if (occurrences_[label] == 0)
        refuse(text("the result has {}, which no operand has", name_of_label(label)));
      if (std::ranges::count(letters, label) > 1)
        refuse(text("the result has {} more than once", name_of_label(label)));
    }
    if (!ellipsis && ellipsis_rank_ > 0)
      refuse(text("'...' stands for {} axes, so the result needs it too", ellipsis_rank_));
    const int place = ellipsis.value_or(0);
    return splice(letters, place, place, ellipsis_labels(ellipsis_rank_));
  }

  std::string_view subscripts_;
  EinsumLabels labels_{.lengths = Shape::filled(einsum_label_limit, 1)};
  Shape occurrences_ = Shape::filled(einsum_label_limit, 0);
  int ellipsis_rank_ = 0;
};

}  // namespace

EinsumLabels read_einsum_labels(std::string_view subscripts, const std::vector<Tensor>& operands) {
  return SubscriptReader(subscripts, operands).take();
}

}  // namespace tercet::ops
