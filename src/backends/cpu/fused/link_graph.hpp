// What a generator has to know of the links of a chain, for one pattern.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/fused/chain.hpp"

namespace tercet::cpu {

/// A link, and the value that it gives, are known by its place in the chain.
class LinkGraph {
 public:
  using Op = ir::Op;
  using Type = ir::Type;

  LinkGraph(const Chain& chain, const ChainPattern& pattern)
      : chain_(chain), pattern_(pattern), has_lanes_(size()), users_(size()) {
    for (int id = 0; id < size(); ++id) {
      has_lanes_[id] = op_of(id) == Op::argument && has_bit(pattern.lanes, link(id).immediate);
      for (const int argument : arguments_of(id)) {
        has_lanes_[id] = has_lanes(id) || has_lanes(argument);
        users_[argument].push_back(id);
      }
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(chain_.links.size()); }
  [[nodiscard]] const Link& link(int id) const { return chain_.links[id]; }

  /// Whether any link is of 64 bits.
  [[nodiscard]] bool is_wide() const {
    return std::ranges::any_of(
        chain_.links, [](const Link& link) { return bit_width(link.operation.type) == 64; });
  }

  /// Otherwise it is a scalar.
  [[nodiscard]] bool has_lanes(int id) const { return has_lanes_[id]; }
  [[nodiscard]] bool has_loop() const { return std::ranges::count(has_lanes_, true) > 0; }
  [[nodiscard]] bool is_in_loop(int id) const { return has_lanes(id) && !is_given(id); }
  [[nodiscard]] bool is_comparison(int id) const {
    return op_of(id) >= Op::equal && op_of(id) <= Op::less_equal;
  }
  [[nodiscard]] Op op_of(int id) const { return link(id).operation.op; }
  [[nodiscard]] Type type_of(int id) const { return link(id).operation.type; }
  [[nodiscard]] bool is_given(int id) const {
    return op_of(id) == Op::argument || op_of(id) == Op::constant;
  }
  [[nodiscard]] std::span<const int> arguments_of(int id) const {
    const std::array<int, 3>& arguments = link(id).arguments;
    return {arguments.begin(), std::ranges::find(arguments, -1)};
  }
  /// The first link from `now` on that takes the value.
  [[nodiscard]] int next_use(int id, int now) const {
    const auto next = std::ranges::lower_bound(users_[id], now);
    return next == users_[id].end() ? INT32_MAX : *next;
  }
  [[nodiscard]] int last_use(int id) const { return users_[id].empty() ? id : users_[id].back(); }

  [[nodiscard]] int most_alive() const {
    std::vector<int> ending(size());
    int alive = 0;
    int most = 0;
    for (int id = 0; id < size(); ++id) {
      if (is_in_loop(id)) {
        ++alive;
        ++ending[last_use(id)];
      }
      alive -= ending[id];
      most = std::max(most, alive);
    }
    return most;
  }

  /// The dtype of the operand whose elements the port of an `argument` or `output` is, if any.
  [[nodiscard]] std::optional<DType> operand_of(int id) const {
    const std::uint64_t index = link(id).immediate;
    const bool is_output = op_of(id) == Op::output;
    if (!has_bit(is_output ? pattern_.direct_outputs : pattern_.direct_inputs, index)) return {};
    return (is_output ? chain_.outputs : chain_.inputs)[index].operand;
  }

  /// Whether the value is the bits of float16, and all that gives or takes it has them packed.
  [[nodiscard]] bool may_be_packed(int id) const {
    const auto suits = [&](int other, Op conversion, Op transfer) {
      return op_of(other) == conversion ||
             (op_of(other) == transfer && operand_of(other) == float16);
    };
    const auto takes_packed = [&](int user) { return suits(user, Op::from_half, Op::output); };
    return has_lanes(id) && suits(id, Op::to_half, Op::argument) &&
           std::ranges::all_of(users_[id], takes_packed);
  }

  /// Whether a comparison only chooses in `select`s, before anything else needs the masks.
  [[nodiscard]] bool lives_in_masks(int comparison) const {
    for (int id = comparison + 1; id <= last_use(comparison); ++id) {
      const auto uses = std::ranges::count(arguments_of(id), comparison);
      const bool chooses = op_of(id) == Op::select && link(id).arguments[0] == comparison;
      const bool sets_masks = op_of(id) == Op::select || is_comparison(id);
      if (chooses ? uses > 1 : uses > 0 || sets_masks) return false;
    }
    return true;
  }

 protected:
  const Chain& chain_;
  ChainPattern pattern_;

 private:
  static bool has_bit(std::uint64_t bits, std::uint64_t index) {
    return index < 64 && ((bits >> index) & 1U) != 0;
  }

  std::vector<bool> has_lanes_;
  std::vector<std::vector<int>> users_;
};

}  // namespace tercet::cpu
