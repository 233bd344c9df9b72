// The instructions that only GPU kernels have: memories, atomics, barriers and subgroups.
#include <numeric>

#include "support/gpus.hpp"

namespace tercet::test {
namespace {

using gpu::GpuBackend;
using gpu::KernelBuilder;
using gpu::KernelKey;
using gpu::Memory;
using gpu::whole;
using ir::Combine;
using ir::Type;
using ir::Value;
using Words = std::vector<std::uint32_t>;

constexpr int group = gpu::max_group_size;

/// Reverses the input twice over: by single elements, and by quads. Neighbours within a word come
/// from different groups. The third output is each element as its register holds it.
void write_reversals(KernelBuilder& builder, DType dtype, int count) {
  const Memory input = builder.input(dtype);
  const Memory singly = builder.output(dtype);
  const Memory by_quads = builder.output(dtype);
  const Memory widened = builder.output(ir::storing_dtype(ir::stored_type(dtype)));
  const Value index = (builder.thread_index() * 4) + builder.group_index();
  singly.store(index, input.load(count - 1 - index));
  builder.when(builder.group_index() == 0, [&] {
    const Value quad = builder.thread_index();
    const auto lanes = input.load4((count / 4) - 1 - quad);
    by_quads.store4(quad, {lanes[3], lanes[2], lanes[1], lanes[0]});
    widened.store4(quad, {lanes[3], input.load(count - 2 - index), lanes[1], lanes[0]});
  });
}

template <class T, class Register>
void check_reversals(GpuBackend& backend) {
  SCOPED_TRACE(to_string(dtype_of<T>));
  constexpr int count = 4 * group;
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<T>((i - 500) * std::int64_t{12'347});
  const BufferPtr input = buffer_of(backend, values);
  const BufferPtr singly = buffer_of(backend, values);
  const BufferPtr by_quads = buffer_of(backend, values);
  const BufferPtr widened = zeroed_buffer<Register>(backend, count);
  backend.launch({.key = KernelKey::of("test_reversals", dtype_of<T>),
                  .write = [](KernelBuilder& b) { write_reversals(b, dtype_of<T>, count); },
                  .groups = 4,
                  .bindings = {whole(*input), whole(*singly), whole(*by_quads), whole(*widened)}});
  std::ranges::reverse(values);
  EXPECT_EQ(contents<T>(backend, *singly), values);
  EXPECT_EQ(contents<T>(backend, *by_quads), values);
  EXPECT_EQ(contents<Register>(backend, *widened),
            std::vector<Register>(values.begin(), values.end()));
}

TEST(GpuInstructions, LoadAndStoreEveryWidth) {
  for_each_gpu([](GpuBackend& backend) {
    check_reversals<std::int8_t, std::int32_t>(backend);
    check_reversals<std::uint8_t, std::uint32_t>(backend);
    check_reversals<std::int16_t, std::int32_t>(backend);
    check_reversals<std::uint16_t, std::uint32_t>(backend);
    check_reversals<float, float>(backend);
    if (!backend.info().has_64_bit) return;
    check_reversals<std::int64_t, std::int64_t>(backend);
    check_reversals<double, double>(backend);
  });
}

TEST(GpuInstructions, NarrowOutputsCanBeReadToo) {
  const auto write = [](KernelBuilder& builder) {
    static_cast<void>(builder.input(float32));
    const Memory x = builder.output(int16);
    const Value thread = builder.thread_index();
    const auto lanes = x.load4(thread);
    x.store((thread * 4) + 1, lanes[0] + lanes[3] + x.load((thread * 4) + 2));
  };
  for_each_gpu([&](GpuBackend& backend) {
    constexpr int skipped = gpu::binding_alignment / 2;
    std::vector<std::int16_t> values(skipped + (4 * group));
    std::iota(values.begin(), values.end(), -700);
    const BufferPtr unused = backend.allocate(0);
    const BufferPtr x = buffer_of(backend, values);
    const gpu::Binding tail{
        .buffer = x.get(), .offset = gpu::binding_alignment, .bytes = 8 * group};
    backend.launch(
        {.key = KernelKey::of("test_update"), .write = write, .bindings = {whole(*unused), tail}});
    for (std::size_t at = skipped; at < values.size(); at += 4) {
      values[at + 1] = static_cast<std::int16_t>(values[at] + values[at + 2] + values[at + 3]);
    }
    EXPECT_EQ(contents<std::int16_t>(backend, *x), values);
  });
}

TEST(GpuInstructions, AtomicsMergeAndGiveTheOldValue) {
  const auto write = [](KernelBuilder& builder) {
    const Memory totals = builder.output(int32);
    const Memory tickets = builder.output(uint32);
    const Memory counter = builder.shared(uint32, 1);
    const Value zero = builder.u32(0);
    builder.when(builder.thread_index() == 0, [&] { counter.store(zero, zero); });
    builder.barrier();
    tickets.store(global_index(builder), counter.atomic(Combine::sum, zero, builder.u32(1)));
    const Value number = convert(global_index(builder), Type::i32) - 100;
    totals.atomic(Combine::sum, builder.u32(0), number);
    totals.atomic(Combine::min, builder.u32(1), number);
    totals.atomic(Combine::max, builder.u32(2), number);
    const Value claim = totals.atomic(Combine::replace, builder.u32(3), number.constant(7));
    builder.when(claim == 0, [&] { totals.atomic(Combine::sum, builder.u32(4), claim + 1); });
  };
  for_each_gpu([&](GpuBackend& backend) {
    const BufferPtr totals = zeroed_buffer<std::int32_t>(backend, 5);
    const BufferPtr tickets = zeroed_buffer<std::uint32_t>(backend, 2 * group);
    backend.launch({.key = KernelKey::of("test_atomics"),
                    .write = write,
                    .groups = 2,
                    .bindings = {whole(*totals), whole(*tickets)}});
    EXPECT_EQ(contents<std::int32_t>(backend, *totals),
              (std::vector{(511 * 512 / 2) - (100 * 512), -100, 411, 7, 1}));
    Words drawn = contents<std::uint32_t>(backend, *tickets);
    std::ranges::sort(drawn);
    for (std::size_t i = 0; i < drawn.size(); ++i) ASSERT_EQ(drawn[i], i / 2);
  });
}

/// On each turn every thread publishes one word, and takes the sum of another four.
void write_exchange(KernelBuilder& builder) {
  const Memory result = builder.output(uint32);
  const Memory board = builder.shared(uint32, group);
  const Memory history = builder.local(uint32, 8);
  const Value thread = builder.thread_index();
  const ir::Variable held(thread);
  builder.for_range(builder.u32(0), builder.argument(Type::u32), builder.u32(1), [&](Value turn) {
    board.store(thread, held.get());
    builder.barrier();
    const auto quad = board.load4((thread + turn) % (group / 4));
    held.set(quad[0] + quad[1] + quad[2] + quad[3] + thread);
    history.store(turn, held.get());
    builder.barrier();
  });
  result.store(thread, history.load(thread % 8));
}

TEST(GpuInstructions, BarriersInALoopShareMemory) {
  Words held(group);
  Words expected(group);
  std::iota(held.begin(), held.end(), 0);
  for (std::uint32_t turn = 0; turn < 8; ++turn) {
    const Words board = held;
    for (std::uint32_t thread = 0; thread < group; ++thread) {
      const auto quad = board.begin() + (4 * ((thread + turn) % (group / 4)));
      held[thread] = std::accumulate(quad, quad + 4, thread);
      if (thread % 8 == turn) expected[thread] = held[thread];
    }
  }
  for_each_gpu([&](GpuBackend& backend) {
    const BufferPtr result = zeroed_buffer<std::uint32_t>(backend, group);
    backend.launch({.key = KernelKey::of("test_exchange"),
                    .write = write_exchange,
                    .bindings = {whole(*result)},
                    .arguments = {8}});
    EXPECT_EQ(contents<std::uint32_t>(backend, *result), expected);
  });
}

TEST(GpuInstructions, SubgroupsAreRunsOfThreads) {
  const auto write = [](KernelBuilder& builder) {
    builder.set_group_size(64);
    const Memory result = builder.output(uint32);
    const Value thread = builder.thread_index();
    const Value next = (thread + 1) % builder.subgroup_size();
    result.store(thread * 2, convert(builder.shuffle(convert(thread, Type::f32), next), Type::u32));
    result.store((thread * 2) + 1, builder.ballot(thread % 3 == 0));
  };
  for_each_gpu([&](GpuBackend& backend) {
    const std::uint32_t size = backend.limits().subgroup_size;
    if (size == 0) return;
    Words expected;
    for (std::uint32_t thread = 0; thread < 64; ++thread) {
      const std::uint32_t first = thread - (thread % size);
      std::uint32_t votes = 0;
      for (std::uint32_t lane = 0; lane < size; ++lane)
        votes |= (first + lane) % 3 == 0 ? 1U << lane : 0;
      expected.insert(expected.end(), {first + ((thread + 1) % size), votes});
    }
    const BufferPtr result = zeroed_buffer<std::uint32_t>(backend, 128);
    backend.launch(
        {.key = KernelKey::of("test_subgroups"), .write = write, .bindings = {whole(*result)}});
    EXPECT_EQ(contents<std::uint32_t>(backend, *result), expected);
  });
}

TEST(GpuInstructions, ArgumentsKeepTheirBits) {
  for_each_gpu([](GpuBackend& backend) {
    std::vector types = {Type::u32, Type::f32, Type::i32};
    if (backend.info().has_64_bit) types.insert(types.end(), {Type::f64, Type::u32, Type::i64});
    std::vector<std::uint64_t> arguments;
    Words expected;
    for (std::uint32_t i = 0; i < 70; ++i) {
      arguments.push_back(0x4123'4567'89ab'cdefU + (i * 0x1'0000'0001U));
      expected.push_back(0x89ab'cdefU + i);
      if (bit_width(types[i % types.size()]) == 64) expected.back() ^= 0x4123'4567U + i;
    }
    const auto write = [&](KernelBuilder& builder) {
      const Memory result = builder.output(uint32);
      for (std::uint32_t i = 0; i < arguments.size(); ++i) {
        const Type type = types[i % types.size()];
        const Value bits = bitcast(builder.argument(type), unsigned_type(type));
        result.store(builder.u32(i),
                     bit_width(type) == 32 ? bits : convert(bits ^ (bits >> 32), Type::u32));
      }
    };
    const BufferPtr result = zeroed_buffer<std::uint32_t>(backend, std::ssize(expected));
    backend.launch({.key = KernelKey::of("test_arguments"),
                    .write = write,
                    .bindings = {whole(*result)},
                    .arguments = arguments});
    EXPECT_EQ(contents<std::uint32_t>(backend, *result), expected);
  });
}

}  // namespace
}  // namespace tercet::test
