// Writing programs in the scalar IR.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "kernel/program.hpp"

namespace tercet::ir {

class Builder;

template <class T>
concept Literal = std::is_arithmetic_v<T>;

/// The result of an instruction. `expressions.hpp` has the operators and functions on it.
class Value {
 public:
  Value() = default;
  Value(Builder& builder, int id, Type type) : builder_(&builder), id_(id), type_(type) {}

  [[nodiscard]] Builder& builder() const { return *builder_; }
  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] bool is_set() const { return builder_ != nullptr; }

  /// A constant of this value's type.
  template <Literal T>
  [[nodiscard]] Value constant(T number) const;

 private:
  Builder* builder_ = nullptr;
  int id_ = -1;
  Type type_ = Type::boolean;
};

/// A mutable register: the way to carry a value out of a region, or round a loop.
class Variable {
 public:
  explicit Variable(Value initial);

  [[nodiscard]] Value get() const;
  void set(Value value) const;

 private:
  Value slot_;
};

/// The bits of `number` as a `type`, zero-extended.
[[nodiscard]] std::uint64_t literal_bits(Type type, double number);
[[nodiscard]] std::uint64_t literal_bits(Type type, std::int64_t number);

/// Appends instructions to a program. Equal pure instructions are made once, and unused ones are
/// dropped at the end. Misuse, such as adding values of two types, is a `std::logic_error`.
class Builder {
 public:
  using Body = std::function<void()>;

  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() = default;

  Value emit(const Instruction& instruction);
  Value emit(Op op, Type type, std::initializer_list<Value> arguments = {},
             std::uint64_t immediate = 0, int part = 0);

  /// Appends an instruction of `source`, whose earlier values are `values` here.
  Value copy(const Program& source, Instruction instruction, std::span<const Value> values);

  template <Literal T>
  [[nodiscard]] Value constant(Type type, T number) {
    using Wide = std::conditional_t<std::floating_point<T>, double, std::int64_t>;
    return emit(Op::constant, type, {}, literal_bits(type, static_cast<Wide>(number)));
  }

  /// Declares the launch's next argument.
  [[nodiscard]] Value argument(Type type);

  /// Declare the program's next table, operand or memory, and give its number.
  int declare(const Table& table);
  int declare(const Operand& operand);
  int declare(const Memory& memory);

  /// Runs `body` where `condition` holds. The CPU skips it only if it holds in no lane of a tile.
  void when(Value condition, const Body& body);

  /// Runs `body` while `condition()` holds, at most `limit` times. Some Vulkan drivers end a
  /// thread's loops after 65535 turns in all, so the limits along any path stay below that.
  void repeat(int limit, const std::function<Value()>& condition, const Body& body);

  /// Runs `body(i)` for `i` from `first` up to `last`, by `step`. The same cap applies.
  void for_range(Value first, Value last, Value step, const std::function<void(Value)>& body);

  [[nodiscard]] const Program& program() const { return program_; }

  /// The program, without its unused instructions.
  [[nodiscard]] Program finish() &&;

 private:
  struct Hash {
    std::size_t operator()(const Instruction& instruction) const { return hash(instruction); }
  };

  void region(Op opening, std::initializer_list<Value> arguments, const Body& body);

  Program program_;
  std::vector<int> open_regions_;                     ///< Their first instructions.
  std::unordered_map<Instruction, int, Hash> known_;  ///< The pure instructions now in scope.
};

template <Literal T>
Value Value::constant(T number) const {
  return builder_->constant(type_, number);
}

}  // namespace tercet::ir
