// Hand-written fused programs, for the tests that call `Backend::run` directly.
#pragma once

#include <optional>
#include <vector>

#include "backends/primitive_support.hpp"
#include "kernel/number.hpp"

namespace tercet::test {

template <class T>
inline constexpr int parts_of = ir::part_count(dtype_of<T>);

/// The position that `layout` gives to each element, in row-major order.
inline std::vector<std::int64_t> positions_of(const Layout& layout) {
  std::vector<std::int64_t> positions = {layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t position : positions) {
      for (std::int64_t i = 0; i < layout.shape[axis]; ++i) {
        longer.push_back(position + (i * layout.strides[axis]));
      }
    }
    positions = std::move(longer);
  }
  return positions;
}

/// A program, and one launch of it. Operands are declared with their data and their layout over the
/// domain, and known by their numbers.
class Fused {
 public:
  Fused(Backend& backend, const Shape& extents, int outer_rank)
      : backend_(backend), launch_{.extents = extents, .outer_rank = outer_rank} {}
  Fused(Backend& backend, const Shape& extents) : Fused(backend, extents, extents.size()) {}

  [[nodiscard]] ir::Builder& builder() { return builder_; }

  /// The layouts of an array with an element for each point, and of one with one for each row.
  [[nodiscard]] Layout points() const { return Layout::contiguous(launch_.extents); }
  [[nodiscard]] Layout rows() const {
    Layout layout = Layout::contiguous(launch_.extents.slice(0, launch_.outer_rank));
    layout.shape = launch_.extents;
    while (layout.strides.size() < layout.rank()) layout.strides.push_back(0);
    return layout;
  }

  int operand(ir::Role role, const Array& memory, const Layout& layout) {
    return declare({.dtype = memory.dtype, .role = role}, memory, layout, {});
  }
  template <class T>
  int operand(ir::Role role, const std::vector<T>& memory, const Layout& layout,
              Reach displacement = {}) {
    const Array array = to_backend(backend_, memory, {std::ssize(memory)});
    return declare({.dtype = dtype_of<T>, .role = role}, array, layout, displacement);
  }

  /// An output that overwrites `input`.
  int overwriting(int input) {
    const Access access = accesses_[input];
    overwritten_ = input;
    return declare({.dtype = arrays_[input].dtype, .role = ir::Role::output, .in_place = true},
                   Array(arrays_[input]), {.strides = access.strides, .offset = access.offset}, {});
  }

  ir::Value load(int operand, int part = 0) {
    return builder_.emit(ir::Op::input, type_of(operand), {}, operand, part);
  }
  ir::Value load_at(int operand, ir::Value displacement, ir::Value condition, int part = 0) {
    return builder_.emit(ir::Op::input_at, type_of(operand), {displacement, condition}, operand,
                         part);
  }
  void store(int operand, ir::Value value, int part = 0) {
    builder_.emit(ir::Op::output, value.type(), {value}, operand, part);
  }

  template <class T>
  ir::Value input(const std::vector<T>& memory, const Layout& layout) {
    return load(operand(ir::Role::input, memory, layout));
  }

  /// What `layout` does not reach keeps the value `untouched`.
  static constexpr int untouched = 99;
  template <class T>
  int output(ir::Value value, const Layout& layout) {
    const int id =
        operand(ir::Role::output, std::vector<T>(layout.reach().high + 2, T(untouched)), layout);
    store(id, value);
    return id;
  }

  ir::Value position(const Layout& layout, DType dtype = int32) {
    const int id = declare({.dtype = dtype, .role = ir::Role::position}, {}, layout, {});
    return builder_.emit(ir::Op::position, ir::stored_type(dtype), {}, id);
  }

  ir::Value argument(ir::Type type, std::uint64_t bits) {
    arguments_.push_back(bits);
    return builder_.argument(type);
  }

  ir::Value reduce(ir::Combine how, ir::Value value) {
    return builder_.emit(ir::Op::reduce, value.type(), {value}, static_cast<std::uint64_t>(how));
  }

  void check(int number, ir::Value condition, ir::Value index) {
    builder_.emit(ir::Op::check, ir::Type::boolean, {condition, index}, number);
  }

  /// Finishes the program, if that is still to do, and runs it.
  Status run() {
    if (launch_.program == nullptr) finish();
    const BufferPtr status = backend_.allocate(sizeof(Status));
    backend_.clear(*status);
    launch_.status = program_.uses(ir::Op::check) ? status.get() : nullptr;
    backend_.run(launch_);
    Status report;
    backend_.download(*status, 0, std::as_writable_bytes(std::span(&report, 1)));
    return report;
  }

  /// All of an operand's memory.
  template <class T>
  [[nodiscard]] std::vector<T> memory(int operand) const {
    return to_host<T>(backend_, arrays_[operand]);
  }

  /// The elements of a contiguous `output`.
  template <class T>
  [[nodiscard]] std::vector<T> result(int operand) const {
    std::vector<T> elements = memory<T>(operand);
    EXPECT_EQ(elements.back(), T(untouched)) << "a store passed the end of the output";
    elements.pop_back();
    return elements;
  }

 private:
  [[nodiscard]] ir::Type type_of(int operand) const {
    return ir::stored_type(arrays_[operand].dtype);
  }

  int declare(ir::Operand operand, const Array& array, const Layout& layout, Reach displacement) {
    for (int axis = launch_.outer_rank; axis < layout.strides.size(); ++axis) {
      if (layout.strides[axis] != 0) operand.level = ir::Level::inner;
    }
    arrays_.push_back(array);
    accesses_.push_back({.buffer = array.buffer.get(),
                         .offset = layout.offset,
                         .strides = layout.strides,
                         .displacement = displacement});
    return builder_.declare(operand);
  }

  void finish() {
    static std::atomic<std::uint64_t> next_id = std::uint64_t{1} << 48U;  // Past the fuser's.
    program_ = std::move(builder_).finish();
    if (overwritten_) program_.operands[*overwritten_].in_place = true;
    ir::schedule(program_);
    launch_.program = &program_;
    launch_.program_id = next_id++;
    launch_.operands = accesses_;
    launch_.arguments = arguments_;
  }

  Backend& backend_;
  Launch launch_;
  ir::Builder builder_;
  ir::Program program_;
  std::vector<Array> arrays_;
  std::vector<Access> accesses_;
  std::vector<std::uint64_t> arguments_;
  std::optional<int> overwritten_;
};

/// `function(i)` for each `i` below `count`.
template <class T, class Function>
std::vector<T> tabulate(std::int64_t count, const Function& function) {
  std::vector<T> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = static_cast<T>(function(i));
  return values;
}

}  // namespace tercet::test
