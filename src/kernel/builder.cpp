#include "kernel/builder.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <span>
#include <stdexcept>

#include "kernel/expressions.hpp"

namespace tercet::ir {
namespace {

template <class T>
int append(std::vector<T>& list, const T& entry) {
  list.push_back(entry);
  return static_cast<int>(list.size()) - 1;
}

std::vector<bool> find_used(const std::vector<Instruction>& code) {
  std::vector<bool> used(code.size());
  for (std::size_t id = code.size(); id-- > 0;) {
    const OpInfo& op = info(code[id].op);
    if (!used[id] && op.effect != Effect::acts) continue;
    used[id] = true;
    for (const int argument : std::span(code[id].arguments).first(op.arity)) used[argument] = true;
  }
  return used;
}

}  // namespace

std::uint64_t literal_bits(Type type, double number) {
  if (type == Type::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (type == Type::f64) return std::bit_cast<std::uint64_t>(number);
  throw std::logic_error("a floating literal beside an integer value");
}

std::uint64_t literal_bits(Type type, std::int64_t number) {
  if (is_float(type)) return literal_bits(type, static_cast<double>(number));
  if (type == Type::boolean) return number != 0 ? 1 : 0;
  return bit_width(type) == 32 ? static_cast<std::uint32_t>(number)
                               : static_cast<std::uint64_t>(number);
}

Variable::Variable(Value initial)
    : slot_(initial.builder().emit(Op::variable, initial.type(), {initial})) {}

Value Variable::get() const { return slot_.builder().emit(Op::read, slot_.type(), {slot_}); }

void Variable::set(Value value) const {
  slot_.builder().emit(Op::assign, common_type(Op::assign, slot_, value), {slot_, value});
}

Value Builder::emit(const Instruction& instruction) {
  const auto next = static_cast<int>(program_.code.size());
  const int id = info(instruction.op).effect == Effect::none
                     ? known_.try_emplace(instruction, next).first->second
                     : next;
  if (id == next) program_.code.push_back(instruction);
  if (instruction.op == Op::begin_if || instruction.op == Op::begin_loop)
    open_regions_.push_back(id);
  if (instruction.op == Op::end) {
    for (const Instruction& inside : program_.code | std::views::drop(open_regions_.back()))
      known_.erase(inside);
    open_regions_.pop_back();
  }
  return {*this, id, instruction.type};
}

Value Builder::emit(Op op, Type type, std::initializer_list<Value> arguments,
                    std::uint64_t immediate, int part) {
  Instruction instruction{
      .op = op, .type = type, .part = static_cast<std::uint8_t>(part), .immediate = immediate};
  std::ranges::transform(arguments, instruction.arguments.begin(), &Value::id);
  return emit(instruction);
}

Value Builder::copy(const Program& source, Instruction instruction, std::span<const Value> values) {
  for (int& argument : std::span(instruction.arguments).first(info(instruction.op).arity))
    argument = values[argument].id();
  if (instruction.op == Op::polynomial || instruction.op == Op::lookup) {
    instruction.immediate = declare(source.tables[instruction.immediate]);
  }
  instruction.level = Level::uniform;
  instruction.stage = 0;
  return emit(instruction);
}

Value Builder::argument(Type type) {
  return emit(Op::argument, type, {}, append(program_.arguments, type));
}

int Builder::declare(const Table& table) {
  const auto found = std::ranges::find(program_.tables, table);
  if (found == program_.tables.end()) return append(program_.tables, table);
  return static_cast<int>(found - program_.tables.begin());
}

int Builder::declare(const Operand& operand) { return append(program_.operands, operand); }

int Builder::declare(const Memory& memory) { return append(program_.memories, memory); }

void Builder::region(Op opening, std::initializer_list<Value> arguments, const Body& body) {
  emit(opening, Type::boolean, arguments);
  body();
  emit(Op::end, Type::boolean);
}

void Builder::when(Value condition, const Body& body) { region(Op::begin_if, {condition}, body); }

void Builder::repeat(int limit, const std::function<Value()>& condition, const Body& body) {
  const Value zero = constant(Type::u32, 0);
  for_range(zero, zero.constant(limit), zero.constant(1), [&](Value /*turn*/) {
    emit(Op::exit_unless, Type::boolean, {condition()});
    body();
  });
}

void Builder::for_range(Value first, Value last, Value step,
                        const std::function<void(Value)>& body) {
  const Variable counter(first);
  region(Op::begin_loop, {}, [&] {
    const Value index = counter.get();
    emit(Op::exit_unless, Type::boolean, {index < last});
    body(index);
    counter.set(index + step);
  });
}

Program Builder::finish() && {
  const std::vector<bool> used = find_used(program_.code);
  std::vector<int> renamed(used.size());
  std::vector<Instruction> kept;
  for (std::size_t id = 0; id < used.size(); ++id) {
    if (!used[id]) continue;
    Instruction instruction = program_.code[id];
    for (int& argument : std::span(instruction.arguments).first(info(instruction.op).arity)) {
      argument = renamed[argument];
    }
    renamed[id] = append(kept, instruction);
  }
  program_.code = std::move(kept);
  return std::move(program_);
}

}  // namespace tercet::ir
