// A depth-first search over pairs, the most promising first, that drops a branch once it costs as
// much as the best order so far. Its first descent is thus the greedy order, and the rest improves
// on that for as long as the budget lasts.
#include "ops/einsum_order.hpp"

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace tercet::ops {
namespace {

/// How many pairs the search may weigh. All the orders of five terms take 430.
constexpr std::int64_t pair_budget = 10'000;

class OrderSearch {
 public:
  OrderSearch(const std::vector<LabelSet>& terms, const LabelSet& result, const Shape& lengths)
      : result_(result) {
    for (int label = 0; label < lengths.size(); ++label) {
      if (lengths[label] != 1) lengths_.emplace_back(label, static_cast<double>(lengths[label]));
    }
    descend(terms, 0);
  }

  std::vector<Pairing> take() && { return std::move(best_); }

 private:
  struct Candidate {
    Pairing pairing;
    /// Pairs that share a label come first, and of those, the ones that shrink the most.
    std::tuple<bool, double> rank;
  };

  [[nodiscard]] double size_of(const LabelSet& labels) const {
    double size = 1;
    for (const auto& [label, length] : lengths_) size *= labels[label] ? length : 1;
    return size;
  }

  [[nodiscard]] std::vector<Candidate> candidates(const std::vector<LabelSet>& terms) const {
    // The labels that come at least once, twice and three times, counting the result.
    LabelSet once = result_;
    LabelSet twice;
    LabelSet thrice;
    for (const LabelSet& term : terms) {
      thrice |= twice & term;
      twice |= once & term;
      once |= term;
    }
    std::vector<Candidate> found;
    for (std::size_t second = 1; second < terms.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const LabelSet& a = terms[first];
        const LabelSet& b = terms[second];
        const LabelSet kept = ((a ^ b) & twice) | (a & b & thrice);
        found.push_back({.pairing = {.first = first, .second = second, .kept = kept},
                         .rank = {(a & b).none(), size_of(kept) - size_of(a) - size_of(b)}});
      }
    }
    return found;
  }

  void descend(const std::vector<LabelSet>& terms, double cost) {
    if (!best_.empty() && cost >= best_cost_) return;
    if (terms.size() == 1) {
      best_ = path_;
      best_cost_ = cost;
      return;
    }
    std::vector<Candidate> pairs = candidates(terms);
    budget_ -= std::ssize(pairs);
    if (budget_ < 0) pairs = std::vector{std::ranges::min(pairs, {}, &Candidate::rank)};
    std::ranges::stable_sort(pairs, {}, &Candidate::rank);
    for (const Candidate& candidate : pairs) {
      const auto& [first, second, kept] = candidate.pairing;
      std::vector<LabelSet> next = terms;
      next[first] = kept;
      next.erase(next.begin() + static_cast<std::ptrdiff_t>(second));
      path_.push_back(candidate.pairing);
      descend(next, cost + size_of(terms[first] | terms[second]));
      path_.pop_back();
      if (budget_ < 0) return;
    }
  }

  LabelSet result_;
  std::vector<std::pair<std::size_t, double>> lengths_;  ///< Of the labels that add to a size.
  std::int64_t budget_ = pair_budget;
  std::vector<Pairing> path_;
  std::vector<Pairing> best_;
  double best_cost_ = 0;
};

}  // namespace

std::vector<Pairing> order_products(const std::vector<LabelSet>& terms, const LabelSet& result,
                                    const Shape& lengths) {
  return OrderSearch(terms, result, lengths).take();
}

}  // namespace tercet::ops
