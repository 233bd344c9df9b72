// From a chain to a function: its scalars, then one loop over the lanes.
#include "backends/cpu/fused/machine_code.hpp"

#include <algorithm>
#include <bit>
#include <concepts>
#include <optional>
#include <stdexcept>
#include <utility>

#include "backends/cpu/fused/tiling.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/target.hpp"
#include "kernel/number.hpp"
#include "tercet/errors.hpp"

#ifdef __x86_64__
#include <xbyak/xbyak_util.h>

#include "backends/cpu/fused/avx2_assembler.hpp"
#include "backends/cpu/fused/folding_registers.hpp"
#include "backends/cpu/fused/link_graph.hpp"
#include "backends/cpu/fused/sparing_assembler.hpp"
#endif

namespace tercet::cpu {

using ir::Op;

int most_folded_terms() { return chosen_target() == Target::avx2 ? 2 : max_chain_terms; }

#ifdef __x86_64__
namespace {

using namespace Xbyak::util;

constexpr int nowhere = -1;

/// How many plain instructions the other units could run while the divider works on this one.
int divider_turns(Op op) {
  static const bool is_amd = Cpu().has(Cpu::tAMD);
  if (op == Op::sqrt) return is_amd ? 18 : 38;
  if (op == Op::divide) return is_amd ? 12 : 22;
  return 0;
}

/// How many it takes to do without the divider.
int sparing_turns(Op op) { return op == Op::sqrt ? 12 : 8; }

/// A turn of the loop takes several vectors through each link, which hides its latency. So a value
/// with lanes takes a *bank* of that many registers, and goes to the stack when banks run out.
/// The last banks hold the partial totals of the terms that are folded.
template <class Assembler>
class Generator : LinkGraph {
 public:
  Generator(const Chain& chain, const ChainPattern& pattern)
      : LinkGraph(chain, pattern),
        values_(size()),
        buffer_(std::make_unique_for_overwrite<std::uint8_t[]>(buffer_bytes())),
        out_({buffer_.get(), buffer_bytes()}, is_wide()) {
    for (int id = 0; id < size(); ++id) {
      if (op_of(id) == Op::constant) values_[id].place = add_literals({&link(id).immediate, 1});
      if (op_of(id) == Op::output) code_.gives_scalar.push_back(!has_lanes(id));
    }
    const auto is_scalar = [&](const Chain::Terms& terms) -> bool {
      return code_.gives_scalar[terms.output];
    };
    if (pattern.folds && std::ranges::none_of(chain.terms, is_scalar)) terms_ = chain.terms;
    copies_ = suits_four_copies() ? 4 : 2;
    code_.partial_lanes = terms_.empty() ? 0 : copies_ * out_.lanes();
    banks_.resize((out_.first_temporary() / copies_) - terms_.size(), nowhere);
  }

  MachineCode finish() && {
    out_.endbr64();
    out_.open();
    out_.push(rbp);
    out_.mov(rbp, rsp);
    out_.and_(rsp, -vector_size);
    out_.sub(rsp, INT32_MAX);
    const std::size_t after_frame_size = out_.getSize();
    write_scalars();
    write_loop();
    out_.vzeroupper();
    out_.leave();
    out_.close();
    out_.rewrite(after_frame_size - 4, frame_bytes_, 4);

    code_.pages = make_executable({out_.getCode(), out_.getSize()});
    if (!code_.pages) throw MemoryError("cpu has no room for the code of a kernel");
    return std::move(code_);
  }

 private:
  using Operands = VectorAssembler::Operands;

  static constexpr bool spares_divider = std::same_as<Assembler, SparingAssembler>;
  /// AVX2 takes three instructions to pack 16-bit lanes, so float16 stays packed where it can.
  static constexpr bool packs_halves = std::same_as<Assembler, Avx2Assembler>;
  static constexpr int vector_size = 64;

  // The function's arguments; the address up to which the turn prefetches, and the index of its
  // first byte of booleans.
  static constexpr Xbyak::Reg64 ports = rdi;
  static constexpr Xbyak::Reg64 literals = rsi;
  static constexpr Xbyak::Reg64 lane = rdx;
  static constexpr Xbyak::Reg64 last_lane = rcx;
  static constexpr Xbyak::Reg64 next_line = r8;
  static constexpr Xbyak::Reg64 fetch_pace = r9;
  static constexpr Xbyak::Reg64 fetch_end = r10;
  static constexpr Xbyak::Reg64 boolean_byte = r11;

  /// Where a link's value is kept.
  struct Value {
    int bank = nowhere;
    int place = nowhere;     ///< Its offset on the stack, or a constant's among the literals.
    int sparing_copies = 0;  ///< That do without the divider.
    /// For those: the offset of its divisor's record on the stack, or of the roots' record among
    /// the literals.
    int record = nowhere;
  };

  /// Far more than the longest sequence, with its loads and spills, takes in every copy.
  [[nodiscard]] std::size_t buffer_bytes() const { return std::size_t{1024} * (size() + 1); }

  /// Fewer and narrower banks cost less than many trips to the stack. Sixteen registers make only
  /// three wide banks; they are worth those trips where polynomials would wait for each step.
  [[nodiscard]] bool suits_four_copies() const {
    constexpr int crowded = 11;
    if (out_.first_temporary() > 16)
      return terms_.size() <= 2 && most_alive() + std::ssize(terms_) < crowded;
    int balance = 0;
    for (int id = 0; id < size(); ++id) {
      if (is_in_loop(id)) balance += op_of(id) == Op::fma ? 5 : -1;
    }
    return terms_.empty() && (balance > 0 || most_alive() <= 2);
  }

  /// Gives the offset of the first.
  int add_literals(std::span<const std::uint64_t> bits) {
    const auto offset = static_cast<int>(8 * code_.literals.size());
    code_.literals.insert(code_.literals.end(), bits.begin(), bits.end());
    return offset;
  }

  int grow_frame(int bytes) { return std::exchange(frame_bytes_, frame_bytes_ + bytes); }

  [[nodiscard]] Xbyak::Address port_of(int id) const {
    const std::size_t before = op_of(id) == Op::output ? chain_.inputs.size() : 0;
    return qword[ports + (8 * (before + link(id).immediate))];
  }

  [[nodiscard]] bool is_packed(int id) const { return packs_halves && may_be_packed(id); }

  /// Loads a scalar into every lane of the temporary for argument `position`.
  int broadcast(int id, int position) {
    const int temporary = out_.first_temporary() + position;
    const Xbyak::Reg64& base = op_of(id) == Op::constant ? literals : rsp;
    out_.broadcast(out_.vector(temporary, type_of(id)), type_of(id),
                   op_of(id) == Op::argument ? port_of(id) : ptr[base + values_[id].place]);
    return temporary;
  }

  void write_scalars() {
    for (int id = 0; id < size(); ++id) {
      if (has_lanes(id) || is_given(id)) continue;
      Operands operands;
      int position = 0;
      for (const int argument : arguments_of(id)) {
        operands.arguments[position] = broadcast(argument, position);
        ++position;
      }
      if (op_of(id) == Op::output) {
        out_.vmovq(port_of(id), Xbyak::Xmm(operands.arguments[0]));
        continue;
      }
      write_computation(id, operands, true, true);
      values_[id].place = grow_frame(8);
      out_.vmovq(qword[rsp + values_[id].place], Xbyak::Xmm(operands.result));
    }
    if constexpr (spares_divider) spare_divider();
    grow_frame(-frame_bytes_ & (vector_size - 1));
  }

  /// The divider works beside the other units, so it is spared only as far as it holds them up.
  void spare_divider() {
    int idle = 0;
    for (int id = 0; id < size(); ++id) {
      if (is_in_loop(id)) idle += copies_ * (divider_turns(op_of(id)) - 1);
    }
    for (int id = 0; id < size(); ++id) {
      if (!can_spare_divider(id)) continue;
      const int cost = sparing_turns(op_of(id));
      int& copies = values_[id].sparing_copies;
      for (; copies < copies_ && idle > cost; ++copies) idle -= divider_turns(op_of(id)) + cost;
      if (copies > 0) prepare_record(id);
    }
  }

  [[nodiscard]] bool can_spare_divider(int id) const {
    if (!has_lanes(id)) return false;
    if (op_of(id) == Op::sqrt) return type_of(id) == Type::f32;
    return op_of(id) == Op::divide && !has_lanes(link(id).arguments[1]);
  }

  void prepare_record(int id) {
    int& record = values_[id].record;
    if (op_of(id) == Op::sqrt) {
      record = add_literals(SparingAssembler::root_record);
      return;
    }
    record = grow_frame(SparingAssembler::divisor_bytes);
    const int divisor = broadcast(link(id).arguments[1], 1);
    out_.prepare_divisor(type_of(id), out_.vector(divisor, type_of(id)), rsp + record);
  }

  /// A condition goes from a vector to the mask if `needs_mask`, and back if `needs_vector`.
  void write_computation(int id, const Operands& operands, bool needs_mask, bool needs_vector) {
    const Xbyak::Opmask mask(operands.mask);
    if (Assembler::has_masks && op_of(id) == Op::select && needs_mask) {
      out_.vpmovd2m(mask, out_.vector(operands.arguments[0], Type::boolean));
    }
    out_.compute(link(id), operands);
    if (Assembler::has_masks && is_comparison(id) && needs_vector) {
      out_.vpmovm2d(out_.vector(operands.result, Type::boolean), mask);
    }
  }

  void write_loop() {
    if (!has_loop()) return;
    out_.mov(fetch_end, next_line);
    out_.add(next_line, cache_line - 1);
    out_.and_(next_line, -cache_line);
    out_.shr(fetch_pace,
             std::countr_zero(static_cast<unsigned>(block_lanes / (copies_ * out_.lanes()))));
    FoldingRegisters<Assembler> totals = start_folding();
    Xbyak::Label turn;
    out_.L(turn);
    write_prefetches();
    out_.mov(boolean_byte, lane);
    out_.shr(boolean_byte, 3);
    for (int id = 0; id < size(); ++id) {
      if (!is_in_loop(id)) continue;
      op_of(id) == Op::output ? write_output(id, totals) : write_link(id);
      for (const int argument : arguments_of(id)) release_if_dead(argument, id);
      release_if_dead(id, id);
    }
    out_.add(lane, copies_ * out_.lanes());
    out_.cmp(lane, last_lane);
    out_.jl(turn, Xbyak::CodeGenerator::T_NEAR);
    totals.store();
  }

  [[nodiscard]] FoldingRegisters<Assembler> start_folding() {
    FoldingRegisters totals(out_, copies_,
                            ports + (8 * (chain_.inputs.size() + chain_.outputs.size())));
    for (const Chain::Terms& terms : terms_) {
      const std::uint64_t identity = ir::identity_bits(terms.how, terms.type);
      totals.add(terms, literals + add_literals({&identity, 1}));
    }
    totals.resume();
    return totals;
  }

  void write_prefetches() {
    Xbyak::Label line;
    Xbyak::Label done;
    out_.add(fetch_end, fetch_pace);
    out_.cmp(next_line, fetch_end);
    out_.jae(done);
    out_.L(line);
    out_.prefetcht1(ptr[next_line]);
    out_.add(next_line, cache_line);
    out_.cmp(next_line, fetch_end);
    out_.jb(line);
    out_.L(done);
  }

  /// Of one copy's lanes, given that the address of the first is in `rax`.
  [[nodiscard]] Xbyak::Address lanes_address(int id, int copy) const {
    const std::optional<DType> operand = operand_of(id);
    const int bits = operand ? 8 * itemsize(*operand) : lane_bits(type_of(id));
    const int offset = copy * out_.lanes() * bits / 8;
    return bits == 1 ? ptr[rax + boolean_byte + offset] : ptr[rax + (lane * (bits / 8)) + offset];
  }
  [[nodiscard]] Xbyak::Address spill_address(int id, int copy) const {
    return ptr[rsp + values_[id].place + (copy * vector_size)];
  }
  [[nodiscard]] int register_of(int id, int copy) const {
    return (values_[id].bank * copies_) + copy;
  }
  [[nodiscard]] Xbyak::Xmm vector_of(int id, int copy) const {
    return out_.vector(register_of(id, copy), type_of(id));
  }

  void write_output(int id, FoldingRegisters<Assembler>& totals) {
    const int value = link(id).arguments[0];
    fetch(value, id);
    if (totals.merge(static_cast<int>(link(id).immediate), register_of(value, 0))) return;
    out_.mov(rax, port_of(id));
    for (int copy = 0; copy < copies_; ++copy) {
      const Xbyak::Address to = lanes_address(id, copy);
      const Xbyak::Xmm from = vector_of(value, copy);
      if (is_packed(value)) {
        if constexpr (packs_halves) out_.store_packed(to, 16, from, pattern_.streams);
      } else if (const std::optional<DType> operand = operand_of(id)) {
        const int bits = 8 * itemsize(*operand);
        bits < 32 ? out_.store_narrowly(to, bits, from, pattern_.streams) : out_.vmovntps(to, from);
      } else if (type_of(id) == Type::boolean) {
        out_.store_booleans(to, from, copy * out_.lanes() % 8);
      } else {
        out_.vmovups(to, from);
      }
    }
  }

  void write_link(int id) {
    const std::span<const int> arguments = arguments_of(id);
    const bool has_mask =
        Assembler::has_masks && op_of(id) == Op::select && in_masks_ == arguments[0];
    Operands operands{.is_packed = is_packed(op_of(id) == Op::from_half ? arguments[0] : id)};
    for (int i = has_mask ? 1 : 0; i < std::ssize(arguments); ++i) {
      if (has_lanes(arguments[i])) {
        fetch(arguments[i], id);
      } else {
        operands.arguments[i] = broadcast(arguments[i], i);
      }
    }
    const bool needs_vector = !Assembler::has_masks || !is_comparison(id) || !lives_in_masks(id);
    std::vector<Operands> copies;
    for (int copy = 0; copy < copies_; ++copy) {
      for (int i = 0; i < std::ssize(arguments); ++i) {
        if (values_[arguments[i]].bank != nowhere)
          operands.arguments[i] = register_of(arguments[i], copy);
      }
      operands.mask = 1 + copy;
      copies.push_back(operands);
    }
    if (needs_vector) {
      occupy(bank_for_result(id), id);
      for (int copy = 0; copy < copies_; ++copy) copies[copy].result = register_of(id, copy);
    }
    const auto sparing = std::span(copies).first(values_[id].sparing_copies);
    for (const auto& copy : std::span(copies).subspan(sparing.size()))
      write_computation(id, copy, !has_mask, needs_vector);
    if constexpr (spares_divider) {
      if (const int record = values_[id].record; record != nowhere) {
        return op_of(id) == Op::sqrt ? out_.take_root(sparing, literals + record)
                                     : out_.divide_by_scalar(type_of(id), sparing, rsp + record);
      }
    }
    if (is_comparison(id)) in_masks_ = id;
    if (op_of(id) == Op::select) in_masks_ = arguments[0];
  }

  /// The first argument's, if that has no further use, or if the arguments take every bank.
  int bank_for_result(int id) {
    const std::span<const int> arguments = arguments_of(id);
    const int bank = values_[arguments[0]].bank;
    if (bank != nowhere && last_use(arguments[0]) == id) return bank;
    const auto is_argument = [&](int value) { return std::ranges::count(arguments, value) > 0; };
    if (!std::ranges::all_of(banks_, is_argument)) return vacate_bank(id);
    evict(arguments[0]);
    return bank;
  }

  void occupy(int bank, int id) {
    banks_[bank] = id;
    values_[id].bank = bank;
  }

  /// Brings a value with lanes into a bank, for the link `now`.
  void fetch(int id, int now) {
    if (values_[id].bank != nowhere) return;
    occupy(vacate_bank(now), id);
    if (is_given(id)) out_.mov(rax, port_of(id));
    for (int copy = 0; copy < copies_; ++copy) {
      if (is_given(id) && pattern_.looks_ahead) look_ahead(lanes_address(id, copy));
      if (!is_given(id)) {
        out_.vmovaps(vector_of(id, copy), spill_address(id, copy));
      } else if (is_packed(id)) {
        if constexpr (packs_halves)
          out_.load_packed_halves(vector_of(id, copy), lanes_address(id, copy));
      } else if (const std::optional<DType> operand = operand_of(id)) {
        out_.load_directly(vector_of(id, copy), *operand, lanes_address(id, copy));
      } else if (type_of(id) == Type::boolean) {
        out_.load_booleans(vector_of(id, copy), lanes_address(id, copy), copy * out_.lanes() % 8);
      } else {
        out_.vmovups(vector_of(id, copy), lanes_address(id, copy));
      }
    }
  }

  void look_ahead(const Xbyak::Address& lanes) {
    if (lanes.getDisp() % cache_line == 0) out_.prefetcht0(ptr[lanes.getRegExp() + fold_lookahead]);
  }

  /// A free bank, or else that of the value whose next use is the furthest from `now`.
  int vacate_bank(int now) {
    const auto chosen = std::ranges::max_element(
        banks_, {}, [&](int id) { return id == nowhere ? INT32_MAX : next_use(id, now); });
    if (*chosen != nowhere) evict(*chosen);
    return static_cast<int>(chosen - banks_.begin());
  }

  void evict(int id) {
    if (!is_given(id) && values_[id].place == nowhere) spill(id);
    values_[id].bank = nowhere;
  }

  void spill(int id) {
    if (free_places_.empty()) free_places_.push_back(grow_frame(copies_ * vector_size));
    values_[id].place = free_places_.back();
    free_places_.pop_back();
    for (int copy = 0; copy < copies_; ++copy)
      out_.vmovaps(spill_address(id, copy), vector_of(id, copy));
  }

  void release_if_dead(int id, int now) {
    Value& value = values_[id];
    if (!has_lanes(id) || last_use(id) > now) return;
    if (value.bank != nowhere && banks_[value.bank] == id) banks_[value.bank] = nowhere;
    if (value.place != nowhere) free_places_.push_back(std::exchange(value.place, nowhere));
    value.bank = nowhere;
  }

  std::vector<Value> values_;
  std::span<const Chain::Terms> terms_;  ///< Those that are folded.
  std::unique_ptr<std::uint8_t[]> buffer_;
  Assembler out_;
  int copies_ = 0;
  MachineCode code_;
  std::vector<int> banks_;  ///< The value in each.
  int in_masks_ = nowhere;  ///< The condition that the mask registers hold.
  int frame_bytes_ = 0;
  std::vector<int> free_places_;
};

}  // namespace

bool can_generate() { return chosen_target() != Target::baseline; }

bool is_linkable(const Operation& operation) {
  if (operation.op == Op::divide) return is_float(operation.type);
  return operation.op != Op::count_ones &&
         (chosen_target() == Target::avx512 || Avx2Assembler::can_compute(operation));
}

MachineCode generate(const Chain& chain, const ChainPattern& pattern) {
  return chosen_target() == Target::avx512 ? Generator<SparingAssembler>(chain, pattern).finish()
                                           : Generator<Avx2Assembler>(chain, pattern).finish();
}

#else

bool can_generate() { return false; }

bool is_linkable(const Operation& /*operation*/) { return false; }

MachineCode generate(const Chain& /*chain*/, const ChainPattern& /*pattern*/) {
  throw std::logic_error("this processor has no chains");
}

#endif

}  // namespace tercet::cpu
