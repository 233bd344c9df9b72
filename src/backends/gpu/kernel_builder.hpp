// Writing GPU kernels: threads, memories and what a group does together.
#pragma once

#include <array>
#include <cstdint>

#include "kernel/number.hpp"

namespace tercet::gpu {

using ir::Number;
using ir::Type;
using ir::Value;
using ir::Variable;

/// A memory of the kernel being written. Indices count elements, and are within the memory.
class Memory {
 public:
  Memory() = default;
  Memory(ir::Builder& builder, int id, DType dtype) : builder_(&builder), id_(id), dtype_(dtype) {}

  [[nodiscard]] DType dtype() const { return dtype_; }

  /// One register of `ir::stored_type`. A complex memory is indexed by the part here.
  [[nodiscard]] Value load(Value index) const;
  void store(Value index, Value value) const;

  /// The registers `4 * quad` to `4 * quad + 3` in one access. A memory that is stored to in this
  /// way is stored to in no other.
  [[nodiscard]] std::array<Value, 4> load4(Value quad) const;
  void store4(Value quad, const std::array<Value, 4>& values) const;

  /// One element of any dtype.
  [[nodiscard]] Number read(Value index) const;
  void write(Value index, const Number& number) const;

  /// Merges `value` into a 32-bit integer atomically, and gives what was there.
  Value atomic(ir::Combine how, Value index, Value value) const;

 private:
  ir::Builder* builder_ = nullptr;
  int id_ = -1;
  DType dtype_ = float32;
};

class KernelBuilder : public ir::Builder {
 public:
  KernelBuilder(int group_size, int subgroup_size)
      : group_size_(group_size), subgroup_size_(subgroup_size) {}

  [[nodiscard]] int group_size() const { return group_size_; }
  /// A power of two from 32 up to the default, `max_group_size`.
  void set_group_size(int threads) { group_size_ = threads; }
  /// See `Limits`.
  [[nodiscard]] int subgroup_size() const { return subgroup_size_; }

  /// Declare the next binding.
  [[nodiscard]] Memory input(DType dtype) { return memory(ir::Space::input, dtype, 0); }
  [[nodiscard]] Memory output(DType dtype) { return memory(ir::Space::output, dtype, 0); }

  [[nodiscard]] Memory shared(DType dtype, int count) {
    return memory(ir::Space::shared, dtype, count);
  }
  [[nodiscard]] Memory local(DType dtype, int count) {
    return memory(ir::Space::local, dtype, count);
  }

  [[nodiscard]] Value u32(std::int64_t number) { return constant(Type::u32, number); }
  [[nodiscard]] Value thread_index() { return emit(ir::Op::thread_index, Type::u32); }
  [[nodiscard]] Value group_index() { return emit(ir::Op::group_index, Type::u32); }

  /// Every thread of the group has to reach it.
  void barrier() { emit(ir::Op::barrier, Type::boolean); }

  /// `value`, a number of any width, as the thread numbered `lane` in this subgroup has it.
  [[nodiscard]] Value shuffle(Value value, Value lane);
  [[nodiscard]] Value ballot(Value condition) {
    return emit(ir::Op::ballot, Type::u32, {condition});
  }

  /// Records a failure of check number `check` in `status`, a uint32 output that holds a `Status`.
  /// `index` is i32 or i64.
  void report(const Memory& status, int check, Value index);

  [[nodiscard]] ir::Program finish_kernel() &&;

 private:
  Memory memory(ir::Space space, DType dtype, int count);

  int group_size_;
  int subgroup_size_;
};

/// Divides by a number that is known only at launch, with a multiplication and a shift.
class Divisor {
 public:
  Divisor() = default;
  /// Declares the kernel's next three arguments.
  explicit Divisor(ir::Builder& builder);

  /// Those arguments, for a divisor from 1 to 2^31.
  [[nodiscard]] static std::array<std::uint64_t, 3> arguments(std::int64_t divisor);

  [[nodiscard]] Value value() const { return divisor_; }

  /// The quotient and the remainder of a u32 below 2^31.
  [[nodiscard]] std::array<Value, 2> divide(Value dividend) const;

 private:
  Value divisor_;
  Value multiplier_;
  Value shift_;
};

}  // namespace tercet::gpu
