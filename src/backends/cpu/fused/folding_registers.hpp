// The partial totals that a chain's code holds in registers while it folds.
#pragma once

#include <vector>

#include "backends/cpu/fused/vector_assembler.hpp"

namespace tercet::cpu {

/// Each of the terms takes one bank of `copies` registers, from the last bank down.
template <class Assembler>
class FoldingRegisters {
 public:
  /// `ports` is the address of the first that `MachineCode` has for partial totals.
  FoldingRegisters(Assembler& out, int copies, const Xbyak::RegExp& ports)
      : out_(out), copies_(copies), ports_(ports) {}

  /// Gives the next terms a bank, which starts from the `identity` at that address.
  void add(const Chain::Terms& terms, const Xbyak::RegExp& identity) {
    const int first = out_.first_temporary() - (static_cast<int>(banks_.size() + 1) * copies_);
    banks_.push_back({.terms = terms, .first = first});
    for (int copy = 0; copy < copies_; ++copy)
      out_.broadcast(out_.vector(first + copy, terms.type), terms.type, out_.ptr[identity]);
  }

  /// Loads the totals that an earlier call has left, if it has.
  void resume() {
    if (banks_.empty()) return;
    Xbyak::Label fresh;
    out_.cmp(port(banks_.size()), 0);
    out_.je(fresh, Xbyak::CodeGenerator::T_NEAR);
    move([&](const auto& totals, const auto& place) { out_.vmovups(totals, place); });
    out_.L(fresh);
  }

  /// Merges the chain's `output`, from register `first` on, wherever it is terms. Tells whether it
  /// has no other use.
  bool merge(int output, int first) {
    bool is_done = false;
    for (const Bank& bank : banks_) {
      if (bank.terms.output != output) continue;
      const Link link{{op_of(bank.terms.how), bank.terms.type, bank.terms.type}};
      for (int copy = 0; copy < copies_; ++copy) {
        const int totals = bank.first + copy;
        out_.compute(link, {.result = totals, .arguments = {totals, first + copy}});
      }
      is_done = !bank.terms.has_other_uses;
    }
    return is_done;
  }

  void store() {
    if (banks_.empty()) return;
    move([&](const auto& totals, const auto& place) { out_.vmovups(place, totals); });
    out_.mov(port(banks_.size()), 1);
  }

 private:
  struct Bank {
    Chain::Terms terms;
    int first;
  };

  static ir::Op op_of(ir::Combine how) {
    if (how == ir::Combine::sum) return ir::Op::add;
    if (how == ir::Combine::prod) return ir::Op::multiply;
    return how == ir::Combine::min ? ir::Op::minimum : ir::Op::maximum;
  }

  [[nodiscard]] Xbyak::Address port(std::size_t index) const {
    return out_.qword[ports_ + (8 * index)];
  }

  /// Calls `transfer` with each register, and its place in memory.
  void move(const auto& transfer) {
    for (std::size_t index = 0; index < banks_.size(); ++index) {
      out_.mov(out_.rax, port(index));
      for (int copy = 0; copy < copies_; ++copy) {
        const Xbyak::Xmm totals = out_.vector(banks_[index].first + copy, banks_[index].terms.type);
        transfer(totals, out_.ptr[out_.rax + (copy * totals.getBit() / 8)]);
      }
    }
  }

  Assembler& out_;
  int copies_;
  Xbyak::RegExp ports_;
  std::vector<Bank> banks_;
};

}  // namespace tercet::cpu
