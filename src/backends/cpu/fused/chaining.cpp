// Finding the chains among a routine's steps.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "backends/cpu/fused/chain.hpp"
#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/fused/machine_code.hpp"

namespace tercet::cpu {
namespace {

using ir::Op;
using ir::Type;

/// A chain's steps, or one step that stays as it is.
using Group = std::vector<Step>;

/// The constant that each register holds, if it does.
using Literals = std::vector<std::optional<std::uint64_t>>;

bool is_jump(const Step& step) { return step.kernel == jump || step.kernel == jump_if_none; }

bool is_chainable(const Step& step) {
  if (!step.operation) return false;
  const Op op = step.operation->op;
  return op == Op::polynomial || op == Op::negate || op == Op::abs || op == Op::bit_not ||
         is_linkable(*step.operation);
}

/// Whether `step` gives a reduction what the `chain` has computed.
bool takes_terms(const Step& step, const Group& chain) {
  return step.kernel == accumulate &&
         std::ranges::count(chain, step.arguments[0], &Step::result) > 0;
}

/// Groups steps among which control flows straight. A chain would be cut short by each load and
/// store, so loads go before it and stores after it, behind the steps that take its terms.
class Grouper {
 public:
  explicit Grouper(const Literals& literals) : literals_(literals) {}

  void add(const Step& step) {
    if (is_chainable(step)) return extend_chain(step);
    if (step.result == no_register && !is_jump(step)) return postpone(step);
    const auto is_pending = [&](int value) { return written_.contains(value); };
    if (is_jump(step) || std::ranges::any_of(step.arguments, is_pending)) close_chain();
    groups_.push_back({step});
  }

  [[nodiscard]] std::vector<Group> finish() && {
    close_chain();
    return std::move(groups_);
  }

 private:
  void extend_chain(const Step& step) {
    const bool is_full = chain_.size() == max_chain_steps ||
                         inputs_.size() + step.arguments.size() > max_chain_inputs;
    if (is_full || read_afterwards_.contains(step.result)) close_chain();
    for (const int value : step.arguments) {
      if (value != no_register && !written_.contains(value) && !literals_[value]) {
        inputs_.insert(value);
      }
    }
    written_.insert(step.result);
    chain_.push_back(step);
  }

  void postpone(const Step& step) {
    read_afterwards_.insert(step.arguments.begin(), step.arguments.end());
    postponed_.push_back(step);
    if (chain_.empty()) close_chain();
  }

  void close_chain() {
    std::ranges::stable_partition(postponed_,
                                  [&](const Step& step) { return takes_terms(step, chain_); });
    if (!chain_.empty()) groups_.push_back(std::exchange(chain_, {}));
    for (const Step& step : std::exchange(postponed_, {})) groups_.push_back({step});
    inputs_.clear();
    written_.clear();
    read_afterwards_.clear();
  }

  const Literals& literals_;
  std::vector<Group> groups_;
  Group chain_;
  std::vector<Step> postponed_;
  std::set<int> inputs_;
  std::set<int> written_;
  std::set<int> read_afterwards_;
};

/// Writes the links of one chain.
class Linker {
 public:
  Linker(Chain& chain, const Routine& routine, const Literals& literals)
      : chain_(chain), routine_(routine), literals_(literals) {}

  /// `is_result` tells whether the value is needed after the chain.
  void add(const Step& step, bool is_result) {
    Link link{.operation = step.operation.value_or(Operation{})};
    for (std::size_t i = 0; i < step.arguments.size(); ++i) {
      if (step.arguments[i] == no_register) continue;
      const bool is_condition = link.operation.op == Op::select && i == 0;
      link.arguments[i] =
          link_of(step.arguments[i], is_condition ? Type::boolean : link.operation.from);
    }
    const int id = links_[step.result] = lower(link, step.immediate);
    if (!is_result) return;
    const Type type = link.operation.type;
    append({.operation = {Op::output, type, type},
            .arguments = {id, -1, -1},
            .immediate = chain_.outputs.size()});
    chain_.outputs.push_back({.index = step.result, .bits = lane_bits(type)});
  }

 private:
  int append(const Link& link) {
    chain_.links.push_back(link);
    return static_cast<int>(chain_.links.size()) - 1;
  }

  int literal(Type type, std::uint64_t bits) {
    return append(
        {.operation = {Op::constant, type, type}, .immediate = repeated(bits, lane_bits(type))});
  }

  int link_of(int value, Type type) {
    if (const auto known = links_.find(value); known != links_.end()) return known->second;
    if (const std::optional<std::uint64_t> bits = literals_[value]) return literal(type, *bits);
    chain_.inputs.push_back({.index = value, .bits = lane_bits(type)});
    return links_[value] = append(
               {.operation = {Op::argument, type, type}, .immediate = chain_.inputs.size() - 1});
  }

  /// Appends `link` in terms of the operations that are linkable.
  int lower(Link link, std::int64_t immediate) {
    const Type type = link.operation.type;
    const int a = link.arguments[0];
    const auto apply = [&](Op op, int first, int second = -1) {
      return append({.operation = {op, type, type}, .arguments = {first, second, -1}});
    };
    const std::uint64_t sign = std::uint64_t{1} << (bit_width(type) - 1);
    switch (link.operation.op) {
      case Op::polynomial: return horner(routine_.tables[immediate], type, a);
      case Op::bit_not: return apply(Op::bit_xor, a, literal(type, UINT64_MAX));
      case Op::negate:
        if (is_float(type)) return apply(Op::bit_xor, a, literal(type, sign));
        return apply(Op::subtract, literal(type, 0), a);
      case Op::abs:
        if (is_float(type)) return apply(Op::bit_and, a, literal(type, sign - 1));
        return apply(is_signed(type) ? Op::abs : Op::read, a);
      case Op::minimum:
      case Op::maximum:
        if (!is_float(type) || !is_plain_number(link.arguments[1])) break;
        link = {
            .operation = link.operation, .arguments = {link.arguments[1], a, -1}, .immediate = 1};
        break;
      case Op::lookup: link.table = &routine_.tables[immediate]; break;
      default: break;
    }
    return append(link);
  }

  /// Whether a float is a constant other than NaN and zero, so that an extreme with it is the same
  /// in either order.
  [[nodiscard]] bool is_plain_number(int id) const {
    const Link& link = chain_.links[id];
    const double value = link.operation.type == Type::f64
                             ? std::bit_cast<double>(link.immediate)
                             : std::bit_cast<float>(static_cast<std::uint32_t>(link.immediate));
    return link.operation.op == Op::constant && std::abs(value) > 0;
  }

  int horner(const Constants& table, Type type, int x) {
    const auto coefficient = [&](int power) {
      const std::size_t size = bit_width(type) / 8;
      std::uint64_t bits = 0;
      std::memcpy(&bits, &table.bytes[power * size], size);
      return literal(type, bits);
    };
    int sum = coefficient(table.size - 1);
    for (int power = table.size - 2; power >= 0; --power) {
      sum = append({.operation = {Op::fma, type, type}, .arguments = {sum, x, coefficient(power)}});
    }
    return sum;
  }

  Chain& chain_;
  const Routine& routine_;
  const Literals& literals_;
  std::map<int, int> links_;  ///< What each register holds now.
};

/// The places where control may come from elsewhere, in order, and the end.
std::vector<int> block_starts(const Routine& routine) {
  std::set<int> starts = {0, static_cast<int>(routine.steps.size())};
  for (const Stage& stage : routine.stages) starts.insert({stage.outer.first, stage.inner.first});
  for (int index = 0; index < std::ssize(routine.steps); ++index) {
    const Step& step = routine.steps[index];
    if (is_jump(step)) starts.insert({index + 1, index + static_cast<int>(step.immediate)});
  }
  return {starts.begin(), starts.end()};
}

class Chainer {
 public:
  explicit Chainer(Routine& routine)
      : routine_(routine), literals_(routine.registers.size()), uses_(routine.registers.size()) {
    for (const Step& step : routine.steps) {
      if (step.kernel == constant) literals_[step.result] = step.immediate;
      if (step.kernel == aim_at_output) uses_[step.result].is_aimed = true;
      if (step.kernel == accumulate) uses_[step.arguments[0]].is_reduced = true;
    }
  }

  /// Gives the new place of each block's start.
  std::map<int, int> rewrite() {
    const std::vector<int> starts = block_starts(routine_);
    const std::vector<Step> steps = std::exchange(routine_.steps, {});
    std::vector<std::vector<Group>> blocks;
    for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
      const auto block = std::span(steps).subspan(starts[i], starts[i + 1] - starts[i]);
      blocks.push_back(groups_of(block, starts[i] < routine_.uniform.last));
      for (const Group& group : blocks.back()) count_reads(group);
    }

    std::map<int, int> moved = {{0, 0}};
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      for (std::span<const Group> rest = blocks[i]; !rest.empty(); rest = rest.subspan(1)) {
        const Group& group = rest.front();
        is_chain(group) ? write_chain(group, rest.subspan(1)) : write_step(group.front());
      }
      moved[starts[i + 1]] = static_cast<int>(routine_.steps.size());
    }
    for (const auto [old_end, new_end] : moved) {
      if (old_end == 0 || !is_jump(steps[old_end - 1])) continue;
      const auto target = static_cast<int>(old_end - 1 + steps[old_end - 1].immediate);
      routine_.steps[new_end - 1].immediate = moved.at(target) - (new_end - 1);
    }
    return moved;
  }

 private:
  /// The uniform section runs once, and only on scalars, so it gains nothing by a chain.
  [[nodiscard]] std::vector<Group> groups_of(std::span<const Step> block, bool is_uniform) const {
    Grouper grouper(literals_);
    for (Step step : block) {
      if (is_uniform) step.operation.reset();
      grouper.add(step);
    }
    return std::move(grouper).finish();
  }

  /// One step is worth a chain if that lets it write straight to memory, or not at all.
  [[nodiscard]] bool is_chain(const Group& group) const {
    if (!is_chainable(group.front())) return false;
    const Uses& uses = uses_[group.front().result];
    return group.size() > 1 || uses.is_aimed || uses.is_reduced;
  }

  /// Counts the registers that the group reads from the frame.
  void count_reads(const Group& group) {
    const bool chained = is_chain(group);
    std::set<int> written;
    for (const Step& step : group) {
      for (const int value : step.arguments) {
        if (value == no_register || written.contains(value)) continue;
        ++(chained ? uses_[value].chain_reads : uses_[value].other_reads);
      }
      written.insert(step.result);
    }
  }

  void write_step(const Step& step) {
    if (step.kernel == constant && uses_[step.result].other_reads == 0) return;
    if (step.operand) uses_[step.result].transfer = static_cast<int>(routine_.steps.size());
    routine_.steps.push_back(step);
  }

  void write_chain(const Group& group, std::span<const Group> following) {
    const auto chain = std::make_shared<Chain>();
    chain->steps = static_cast<int>(group.size());
    Linker linker(*chain, routine_, literals_);
    for (auto step = group.begin(); step != group.end(); ++step) {
      const auto overwrites = [&](const Step& later) { return later.result == step->result; };
      const Uses& uses = uses_[step->result];
      linker.add(*step, uses.chain_reads + uses.other_reads > 0 &&
                            std::none_of(step + 1, group.end(), overwrites));
    }
    for (Chain::Port& input : chain->inputs) {
      const Uses& uses = uses_[input.index];
      if (uses.transfer < 0 || uses.is_aimed || uses.other_reads > 0) continue;
      // The interpreter leaves wide elements where they lie in any case.
      if (itemsize(routine_.steps[uses.transfer].operand.value_or(int32)) < 4) connect(input);
    }
    for (Chain::Port& output : chain->outputs | std::views::take(max_chain_inputs)) {
      const Uses& uses = uses_[output.index];
      if (!uses.is_aimed || uses.chain_reads > 0 || uses.other_reads != 1) continue;
      connect(output);
      // Two outputs would be aligned differently, and booleans have no addresses.
      routine_.steps[uses.transfer].may_be_ragged =
          chain->outputs.size() == 1 &&
          std::ranges::none_of(chain->inputs, [](const Chain::Port& in) { return in.bits == 1; });
    }
    for (const Group& next : following | std::views::take(most_folded_terms())) {
      if (!takes_terms(next.front(), group)) break;
      add_terms(*chain, next.front());
    }
    routine_.steps.push_back({.kernel = run_chain, .immediate = std::ssize(routine_.chains)});
    routine_.chains.push_back(chain);
  }

  void add_terms(Chain& chain, const Step& accumulation) const {
    const int value = accumulation.arguments[0];
    const auto output = std::ranges::find(chain.outputs, value, &Chain::Port::index);
    chain.terms.push_back(
        {.output = static_cast<int>(output - chain.outputs.begin()),
         .reduction = static_cast<int>(accumulation.immediate),
         .how = routine_.reductions[accumulation.immediate].how,
         .type = routine_.reductions[accumulation.immediate].type,
         .has_other_uses = uses_[value].chain_reads + uses_[value].other_reads > 1});
  }

  /// Lets the port be the elements of the operand that its register is loaded from or aimed at.
  void connect(Chain::Port& port) {
    Step& transfer = routine_.steps[uses_[port.index].transfer];
    transfer.is_direct = true;
    port.operand = transfer.operand;
  }

  /// What is done with a register. Reads of what the same chain has written do not count.
  struct Uses {
    int chain_reads = 0;
    int other_reads = 0;
    bool is_aimed = false;
    bool is_reduced = false;
    int transfer = -1;  ///< The new place of the step that loads or aims it.
  };

  Routine& routine_;
  Literals literals_;
  std::vector<Uses> uses_;
};

}  // namespace

void form_chains(Routine& routine, std::vector<Section>& loops) {
  const std::map<int, int> moved = Chainer(routine).rewrite();
  const auto move = [&](Section& section) {
    section = {.first = moved.at(section.first), .last = moved.at(section.last)};
  };
  move(routine.uniform);
  for (Stage& stage : routine.stages) {
    move(stage.outer);
    move(stage.inner);
  }
  std::ranges::for_each(loops, move);
}

}  // namespace tercet::cpu
