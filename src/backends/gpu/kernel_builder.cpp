#include "backends/gpu/kernel_builder.hpp"

#include <bit>
#include <stdexcept>

namespace tercet::gpu {
namespace {

using ir::Op;

/// Words of a `Status`.
constexpr int check_word = 0;
constexpr int claim_word = 1;
constexpr int index_word = 2;

Value checked(Value value, DType dtype) {
  if (value.type() != ir::stored_type(dtype)) {
    throw std::logic_error("a kernel stores " + std::string(name(value.type())) + " as " +
                           to_string(dtype));
  }
  return value;
}

std::array<Value, 2> halves(Value wide) {
  const Value bits = bitcast(wide, Type::u64);
  return {convert(bits, Type::u32), convert(bits >> 32, Type::u32)};
}

}  // namespace

Value Memory::load(Value index) const {
  return builder_->emit(Op::load, ir::stored_type(dtype_), {index}, id_);
}

void Memory::store(Value index, Value value) const {
  builder_->emit(Op::store, value.type(), {index, checked(value, dtype_)}, id_);
}

std::array<Value, 4> Memory::load4(Value quad) const {
  const Value loaded = builder_->emit({.op = Op::load,
                                       .type = ir::stored_type(dtype_),
                                       .lanes = 4,
                                       .arguments = {quad.id(), -1, -1, -1},
                                       .immediate = static_cast<std::uint64_t>(id_)});
  std::array<Value, 4> values;
  for (int lane = 0; lane < 4; ++lane) {
    values[lane] = builder_->emit(Op::lane, loaded.type(), {loaded}, 0, lane);
  }
  return values;
}

void Memory::store4(Value quad, const std::array<Value, 4>& values) const {
  ir::Instruction pack{.op = Op::pack, .type = ir::stored_type(dtype_), .lanes = 4};
  for (int lane = 0; lane < 4; ++lane) pack.arguments[lane] = checked(values[lane], dtype_).id();
  builder_->emit({.op = Op::store,
                  .type = pack.type,
                  .lanes = 4,
                  .arguments = {quad.id(), builder_->emit(pack).id(), -1, -1},
                  .immediate = static_cast<std::uint64_t>(id_)});
}

Number Memory::read(Value index) const {
  if (!is_complex(dtype_)) return ir::decode(dtype_, {load(index)});
  return ir::decode(dtype_, {load(index * 2), load((index * 2) + 1)});
}

void Memory::write(Value index, const Number& number) const {
  const ir::Parts parts = encode(number);
  if (is_complex(dtype_)) {
    store(index * 2, parts[0]);
    store((index * 2) + 1, parts[1]);
  } else {
    store(index, parts[0]);
  }
}

Value Memory::atomic(ir::Combine how, Value index, Value value) const {
  return builder_->emit(Op::atomic, value.type(), {index, checked(value, dtype_)}, id_,
                        static_cast<int>(how));
}

Memory KernelBuilder::memory(ir::Space space, DType dtype, int count) {
  const int id = declare(ir::Memory{.space = space,
                                    .dtype = real_dtype(dtype),
                                    .count = std::int64_t{count} * ir::part_count(dtype)});
  return {*this, id, dtype};
}

Value KernelBuilder::shuffle(Value value, Value lane) {
  if (bit_width(value.type()) == 32) return emit(Op::shuffle, value.type(), {value, lane});
  const auto [low, high] = halves(value);
  const Value bits = convert(shuffle(low, lane), Type::u64);
  return bitcast(bits | (convert(shuffle(high, lane), Type::u64) << 32), value.type());
}

void KernelBuilder::report(const Memory& status, int check, Value index) {
  const auto set = [&](int word, Value value) {
    return status.atomic(ir::Combine::replace, u32(word), value);
  };
  when(set(claim_word, u32(1)) == 0, [&] {
    const auto [low, high] =
        index.type() == Type::i64
            ? halves(index)
            : std::array{bitcast(index, Type::u32), bitcast(index >> 31, Type::u32)};
    set(check_word, u32(check + 1));
    set(index_word, low);
    set(index_word + 1, high);
  });
}

ir::Program KernelBuilder::finish_kernel() && {
  const int threads = group_size_;
  ir::Program kernel = std::move(*this).finish();
  kernel.group_size = threads;
  return kernel;
}

Divisor::Divisor(ir::Builder& builder)
    : divisor_(builder.argument(Type::u32)),
      multiplier_(builder.argument(Type::u32)),
      shift_(builder.argument(Type::u32)) {}

std::array<std::uint64_t, 3> Divisor::arguments(std::int64_t divisor) {
  // Granlund and Montgomery's method: the multiplier is 2^(32 + shift) / divisor, rounded up,
  // without its leading bit, which `divide` adds back.
  const auto d = static_cast<std::uint64_t>(divisor);
  const auto shift = static_cast<std::uint64_t>(std::bit_width(d - 1));
  return {d, ((((std::uint64_t{1} << shift) - d) << 32U) / d) + 1, shift};
}

std::array<Value, 2> Divisor::divide(Value dividend) const {
  const Value quotient = (multiply_high(dividend, multiplier_) + dividend) >> shift_;
  return {quotient, dividend - (quotient * divisor_)};
}

}  // namespace tercet::gpu
