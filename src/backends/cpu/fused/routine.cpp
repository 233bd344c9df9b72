// From a fused program to steps.
#include "backends/cpu/fused/routine.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/cpu/fused/chain.hpp"
#include "backends/cpu/fused/frame.hpp"
#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/fused/thinning.hpp"

namespace tercet::cpu {
namespace {

using ir::Instruction;
using ir::Level;
using ir::Op;
using ir::Type;

constexpr int none = -1;

// Sections are numbered in the order in which they run; 0 is the uniform one.
int outer_section(int stage) { return 1 + (2 * stage); }
int inner_section(int stage) { return 2 + (2 * stage); }
bool is_inner(int section) { return section > 0 && section % 2 == 0; }

Constants pack(const ir::Table& table) {
  const std::size_t size = ir::bit_width(table.type) / 8;
  Constants packed{.bytes = std::vector<std::byte>((table.bits.size() * size) + (2 * vector_bytes)),
                   .size = static_cast<int>(table.bits.size())};
  for (std::size_t i = 0; i < table.bits.size(); ++i) {
    std::memcpy(&packed.bytes[i * size], &table.bits[i], size);
  }
  return packed;
}

void add_effort(Routine::Effort& effort, const Routine& routine, Section section) {
  for (int index = section.first; index < section.last; ++effort.steps) {
    const Step& step = routine.steps[index];
    effort.chains += step.kernel == run_chain ? 1 : 0;
    effort.operations += step.kernel == run_chain ? routine.chains[step.immediate]->steps : 1;
    index += step.kernel == jump_if_none ? static_cast<int>(step.immediate) : 1;
  }
}

void measure_effort(Routine& routine) {
  for (const Stage& stage : routine.stages) {
    add_effort(routine.reductions.empty() ? routine.point_effort : routine.row_effort, routine,
               stage.outer);
    add_effort(routine.point_effort, routine, stage.inner);
  }
}

int choose_tile_lanes(const Routine& routine) {
  // More than most first-level caches hold: some registers are only scalars or refer to operands,
  // and a longer step gains more than a few misses cost.
  constexpr int cache_bits = 8 * 56 * 1024;
  const int bits = std::accumulate(routine.registers.begin(), routine.registers.end(), 1);
  return std::clamp(static_cast<int>(std::bit_floor<unsigned>(cache_bits / bits)), 256, 4096);
}

/// Writes the steps section by section, with a register of its own for each value.
class Compiler {
 public:
  explicit Compiler(const ir::Program& program) : program_(program), values_(program.code.size()) {
    for (const Instruction& instruction : program.code) {
      last_stage_ = std::max(last_stage_, instruction.stage);
    }
    for (int id = 0; id < std::ssize(values_); ++id) study(id);
  }

  Routine finish() && {
    routine_.uniform = write_section(0);
    for (int stage = 0; stage <= last_stage_; ++stage) {
      const Section outer = write_section(outer_section(stage));
      const Section inner = write_section(inner_section(stage));
      routine_.stages.push_back({.outer = outer, .inner = inner});
      loops_.push_back(inner);
    }
    loops_.push_back({.first = routine_.uniform.last, .last = next_step()});
    for (const ir::Table& table : program_.tables) routine_.tables.push_back(pack(table));
    routine_.operations = next_step() - routine_.uniform.last;
    thin_shared_work(routine_, loops_);
    if (has_chains()) form_chains(routine_, loops_);
    share_registers(routine_, loops_);
    measure_effort(routine_);
    routine_.is_staged = program_.is_staged();
    routine_.tile_lanes = choose_tile_lanes(routine_);
    return std::move(routine_);
  }

 private:
  /// What is known of one instruction's value.
  struct Value {
    int source =
        none;  ///< The instruction that computes these bits: this one, unless it is a cast.
    int section = 0;
    int home = no_register;    ///< Its register in that section.
    int nearby = no_register;  ///< Its register in the present one, if that is a later inner one.
    int output = none;         ///< An operand that it can be written to as it is computed.
    int kept_at = none;
    int reduction = none;
  };

  struct Region {
    bool repeats = false;
    int mask = no_register;  ///< The lanes that it runs in.
    int start = 0;
    std::vector<int> exits = {};  ///< Steps that jump past its end.
  };

  [[nodiscard]] int next_step() const { return static_cast<int>(routine_.steps.size()); }
  [[nodiscard]] Type type_of(int id) const { return program_.code[id].type; }
  [[nodiscard]] std::uint8_t bits_of(int id) const {
    return static_cast<std::uint8_t>(lane_bits(type_of(id)));
  }
  [[nodiscard]] const ir::Operand& operand_of(const Instruction& instruction) const {
    return program_.operands[instruction.immediate];
  }

  [[nodiscard]] bool keeps_bits(const Instruction& instruction) const {
    if (instruction.op != Op::convert) return instruction.op == Op::bitcast;
    const Type from = type_of(instruction.arguments[0]);
    return !is_float(from) && !is_float(instruction.type) &&
           bit_width(from) == bit_width(instruction.type);
  }

  [[nodiscard]] int section_of(const Instruction& instruction) const {
    if (instruction.op == Op::constant || instruction.op == Op::argument) return 0;
    if (instruction.level == Level::uniform) return 0;
    if (instruction.level == Level::inner) return inner_section(instruction.stage);
    // Threads that share a row all run its first section, and only one runs its last.
    return outer_section(instruction.op == Op::output ? last_stage_ : instruction.stage);
  }

  /// Whether a later stage had better repeat the instruction than keep its value.
  [[nodiscard]] bool is_repeatable(int id) const {
    return program_.code[id].op == Op::input || program_.code[id].op == Op::position;
  }

  void study(int id) {
    const Instruction& instruction = program_.code[id];
    Value& value = values_[id];
    value.section = section_of(instruction);
    value.source = keeps_bits(instruction) ? values_[instruction.arguments[0]].source : id;
    if (value.source != id) return;

    const int user = instruction.op == Op::reduce ? value.section - 1 : value.section;
    for (const int argument : arguments_of(instruction)) {
      const int source = values_[argument].source;
      Value& used = values_[source];
      const bool crosses = is_inner(used.section) && used.section < user;
      if (crosses && !is_repeatable(source) && used.kept_at == none) {
        used.kept_at = routine_.kept_bytes;
        routine_.kept_bytes += std::max(bits_of(source) / 8, 1);
      }
      if (instruction.op == Op::output && used.section == user && can_aim_at(instruction)) {
        used.output = static_cast<int>(instruction.immediate);
      }
    }
  }

  [[nodiscard]] bool can_aim_at(const Instruction& output) const {
    const ir::Operand& operand = operand_of(output);
    if (is_complex(operand.dtype) || (itemsize(operand.dtype) < 4 && !has_chains())) return false;
    return !operand.in_place || !program_.uses(Op::check);
  }

  int new_register(int bits) {
    routine_.registers.push_back(section_ == 0 ? 0 : bits);
    return static_cast<int>(routine_.registers.size()) - 1;
  }

  int write(const Step& step) {
    routine_.steps.push_back(step);
    return step.result;
  }

  int write(Op op, Type type, int result, std::array<int, 3> arguments) {
    return write({.kernel = arithmetic_kernel(op, type, type),
                  .result = result,
                  .arguments = arguments,
                  .operation = Operation{op, op == Op::equal ? Type::boolean : type, type}});
  }

  int write_copy(Type type, int result, int source) {
    write_unary(copy, result, source, lane_bits(type));
    routine_.steps.back().operation = {Op::read, type, type};
    return result;
  }

  int write_unary(Kernel kernel, int result, int argument, int bits, std::int64_t immediate = 0) {
    return write({.kernel = kernel,
                  .result = result,
                  .arguments = {argument, no_register, no_register},
                  .immediate = immediate,
                  .bits = static_cast<std::uint8_t>(bits)});
  }

  int write_constant(int bits, std::int64_t value) {
    return write_unary(constant, new_register(0), no_register, bits, value);
  }

  Section write_section(int section) {
    section_ = section;
    for (Value& value : values_) value.nearby = no_register;
    const int first = next_step();
    std::vector<int> overwrites;  // They wait until nothing needs the input that they replace.
    for (int id = 0; id < std::ssize(values_); ++id) {
      const Instruction& instruction = program_.code[id];
      const Value& value = values_[id];
      if (instruction.op == Op::reduce && value.section == section + 1) write_accumulation(id);
      if (value.section != section || value.source != id) continue;
      if (instruction.op == Op::output && operand_of(instruction).in_place) {
        overwrites.push_back(id);
      } else {
        write_instruction(id);
      }
    }
    for (const int id : overwrites) write_instruction(id);
    return {.first = first, .last = next_step()};
  }

  /// The register that holds value `id` in the present section, which it is brought into if need
  /// be.
  int fetch(int id) {
    id = values_[id].source;
    Value& value = values_[id];
    if (!is_inner(section_) || value.section == 0 || value.section == section_) return value.home;
    if (value.nearby != no_register) return value.nearby;
    if (!is_inner(value.section)) {
      ++routine_.expansions;
      value.nearby = write_expansion(value.home, type_of(id));
    } else if (is_repeatable(id)) {
      value.nearby = write(step_for(id, new_register(bits_of(id))));
    } else {
      value.nearby = write_unary(recall, new_register(0), no_register, 0, value.kept_at);
    }
    return value.nearby;
  }

  int write_expansion(int outer, Type type) {
    if (type != Type::boolean) {
      const Kernel expand = transfer_kernel(Transfer::expand, storing_dtype(type));
      return write_unary(expand, new_register(lane_bits(type)), outer, lane_bits(type));
    }
    // Single bits have no addresses, so they travel as numbers.
    const int zero = write_constant(32, 0);
    const int one = write_constant(32, 1);
    const int numbers = write(Op::select, Type::u32, new_register(32), {outer, one, zero});
    const int expanded = write_expansion(numbers, Type::u32);
    // The unused third argument keeps `numbers` alive, as `expand` requires.
    return write(Op::equal, Type::u32, new_register(1), {expanded, one, numbers});
  }

  void write_accumulation(int id) {
    const Instruction& reduce = program_.code[id];
    const auto how = static_cast<ir::Combine>(reduce.immediate);
    values_[id].reduction = static_cast<int>(routine_.reductions.size());
    routine_.reductions.push_back(
        {.how = how, .type = reduce.type, .fold = fold_function(how, reduce.type)});
    write_unary(accumulate, no_register, fetch(reduce.arguments[0]), bits_of(id),
                values_[id].reduction);
  }

  [[nodiscard]] Kernel kernel_for(const Instruction& instruction) const {
    const auto transfer = [&](Transfer how) {
      return transfer_kernel(how, operand_of(instruction).dtype);
    };
    switch (instruction.op) {
      case Op::constant: return constant;
      case Op::argument: return argument;
      case Op::variable:
      case Op::read: return copy;
      case Op::check: return check;
      case Op::position:
        return transfer_kernel(Transfer::position, storing_dtype(instruction.type));
      case Op::input: return transfer(Transfer::load);
      case Op::output: return transfer(Transfer::store);
      case Op::input_at:
        return transfer(bits_of(instruction.arguments[0]) == 32 ? Transfer::load_at_32
                                                                : Transfer::load_at_64);
      default:
        return arithmetic_kernel(instruction.op, instruction.type,
                                 type_of(arguments_of(instruction).back()));
    }
  }

  Step step_for(int id, int result) {
    const Instruction& instruction = program_.code[id];
    if (instruction.op == Op::reduce) {
      return {.kernel = total,
              .result = result,
              .immediate = values_[id].reduction,
              .bits = bits_of(id)};
    }
    Step step{.kernel = kernel_for(instruction),
              .result = result,
              .immediate = static_cast<std::int64_t>(instruction.immediate),
              .part = instruction.part,
              .bits = bits_of(instruction.op == Op::check ? instruction.arguments[1] : id)};
    std::ranges::transform(arguments_of(instruction), step.arguments.begin(),
                           [&](int argument) { return fetch(argument); });
    if (instruction.op == Op::input) step.operand = operand_of(instruction).dtype;
    if (instruction.op >= Op::add && instruction.op <= Op::read) {
      step.operation = {instruction.op == Op::variable ? Op::read : instruction.op,
                        instruction.type, type_of(arguments_of(instruction).back())};
    }
    return step;
  }

  void write_instruction(int id) {
    const Instruction& instruction = program_.code[id];
    switch (instruction.op) {
      case Op::assign: return write_assignment(instruction);
      case Op::begin_if:
      case Op::begin_loop: return open_region(id);
      case Op::exit_unless: return narrow_region(instruction.arguments[0]);
      case Op::end: return close_region();
      case Op::check: write(step_for(id, no_register)); return;
      case Op::output: return write_output(id);
      default: return write_value(id);
    }
  }

  /// Whether this instruction and the next store the two parts of one complex element.
  [[nodiscard]] bool stores_pair(int id) const {
    if (id < 0 || id + 1 == std::ssize(values_)) return false;
    const Instruction& real = program_.code[id];
    const Instruction& imag = program_.code[id + 1];
    return real.op == Op::output && imag.op == Op::output && real.immediate == imag.immediate &&
           real.part < imag.part && values_[id].section == values_[id + 1].section;
  }

  void write_output(int id) {
    if (stores_pair(id - 1)) return;
    Step step = step_for(id, no_register);
    if (stores_pair(id)) {
      step.kernel = transfer_kernel(Transfer::store_both, operand_of(program_.code[id]).dtype);
      step.arguments[1] = fetch(program_.code[id + 1].arguments[0]);
    }
    write(step);
  }

  void write_value(int id) {
    Value& value = values_[id];
    const int bits = bits_of(id);
    value.home = new_register(bits);
    const Step step = step_for(id, value.home);
    // Loads and totals may overrun their room, which only a register's own room allows.
    const Op op = program_.code[id].op;
    const bool can_aim = op < Op::position && op != Op::variable;
    if (can_aim && value.kept_at != none) {
      write_unary(aim_at_kept, value.home, no_register, bits, value.kept_at);
    } else if (can_aim && value.output != none) {
      write_unary(aim_at_output, value.home, no_register, bits, value.output);
      routine_.steps.back().operand = program_.operands[value.output].dtype;
    }
    write(step);
    if (value.kept_at != none) write_unary(keep, no_register, value.home, bits, value.kept_at);
  }

  // Inside a region, steps compute every lane, and only assignments heed its mask.

  void write_assignment(const Instruction& assign) {
    const int variable = fetch(assign.arguments[0]);
    const int value = fetch(assign.arguments[1]);
    const Type type = type_of(assign.arguments[0]);
    if (regions_.empty()) {
      write_copy(type, variable, value);
    } else {
      write(Op::select, type, variable, {regions_.back().mask, value, variable});
    }
  }

  /// A region may be skipped, so what it needs from other sections is fetched before it.
  void fetch_for_region(int opening) {
    for (int id = opening, depth = 0; id == opening || depth > 0; ++id) {
      const Instruction& instruction = program_.code[id];
      for (const int argument : arguments_of(instruction)) fetch(argument);
      if (instruction.op == Op::begin_if || instruction.op == Op::begin_loop) ++depth;
      if (instruction.op == Op::end) --depth;
    }
  }

  void open_region(int id) {
    const Instruction& opening = program_.code[id];
    if (regions_.empty()) fetch_for_region(id);
    const int outside = regions_.empty() ? write_constant(1, 1) : regions_.back().mask;
    const int mask = write_copy(Type::boolean, new_register(1), outside);
    regions_.push_back(
        {.repeats = opening.op == Op::begin_loop, .mask = mask, .start = next_step()});
    if (opening.op == Op::begin_if) narrow_region(opening.arguments[0]);
  }

  void narrow_region(int condition) {
    Region& region = regions_.back();
    write(Op::bit_and, Type::boolean, region.mask, {region.mask, fetch(condition), no_register});
    region.exits.push_back(next_step());
    write_unary(jump_if_none, no_register, region.mask, 1);
  }

  void close_region() {
    const Region& region = regions_.back();
    if (region.repeats) {
      write({.kernel = jump, .immediate = region.start - next_step()});
      loops_.push_back({.first = region.start, .last = next_step()});
    }
    for (const int exit : region.exits) routine_.steps[exit].immediate = next_step() - exit;
    regions_.pop_back();
  }

  const ir::Program& program_;
  std::vector<Value> values_;
  int last_stage_ = 0;
  int section_ = 0;
  std::vector<Region> regions_;
  std::vector<Section> loops_;
  Routine routine_;
};

}  // namespace

Routine compile(const ir::Program& program) { return Compiler(program).finish(); }

}  // namespace tercet::cpu
