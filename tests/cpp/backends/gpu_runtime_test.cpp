// The GPU runtimes: copies, the order of work, limits, failures and threads.
#include <cstdlib>
#include <numeric>
#include <random>
#include <thread>

#include "support/gpus.hpp"
#include "tercet/tercet.hpp"

namespace tercet::test {
namespace {

using gpu::GpuBackend;
using gpu::KernelBuilder;
using gpu::KernelKey;
using gpu::whole;
using ir::Type;
using ir::Value;
using Words = std::vector<std::uint32_t>;

constexpr int group_threads = gpu::max_group_size;

/// `x = x * 3 + addend` for each word, a step whose order among others shows in the result.
void step(GpuBackend& backend, Buffer& words, std::uint32_t addend) {
  const auto write = [](KernelBuilder& builder) {
    const gpu::Memory x = builder.output(uint32);
    const Value index = global_index(builder);
    x.store(index, (x.load(index) * 3) + builder.argument(Type::u32));
  };
  backend.launch({.key = KernelKey::of("test_step"),
                  .write = write,
                  .groups = words.bytes / 4 / group_threads,
                  .bindings = {whole(words)},
                  .arguments = {addend}});
}

std::vector<std::uint8_t> random_bytes(std::size_t count) {
  std::vector<std::uint8_t> bytes(count);
  std::minstd_rand engine(count);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(engine() >> 8U);
  return bytes;
}

TEST(GpuRuntime, CopiesAnyLengthFromAnyOffset) {
  for_each_gpu([](GpuBackend& backend) {
    for (const std::size_t length : {0, 1, 6, 4099, 70'001, (16 << 20) + 3}) {
      const auto bytes = random_bytes(length);
      const BufferPtr buffer = buffer_of(backend, bytes);
      for (std::size_t offset = 0; offset <= std::min<std::size_t>(length, 5); ++offset) {
        std::vector<std::uint8_t> copy(length - offset);
        backend.download(*buffer, static_cast<std::int64_t>(offset),
                         std::as_writable_bytes(std::span(copy)));
        EXPECT_TRUE(std::ranges::equal(copy, std::span(bytes).subspan(offset)))
            << length << " bytes, from " << offset;
      }
      backend.clear(*buffer);
      EXPECT_TRUE(contents<std::uint8_t>(backend, *buffer) == std::vector<std::uint8_t>(length));
    }
  });
}

TEST(GpuRuntime, RunsWorkInTheOrderOfTheCalls) {
  for_each_gpu([](GpuBackend& backend) {
    for (const int length : {group_threads, 32 * group_threads}) {
      std::minstd_rand engine(length);
      const BufferPtr buffer = zeroed_buffer<std::uint32_t>(backend, length);
      std::uint32_t expected = 0;
      for (std::uint32_t turn = 1; turn < 3000; ++turn) {
        switch (engine() % (turn < 1500 ? 16 : 1000)) {
          case 0: backend.flush(); break;
          case 1:
            backend.clear(*buffer);
            expected = 0;
            break;
          case 2:
            backend.upload(*buffer,
                           std::as_bytes(std::span<const std::uint32_t>(Words(length, turn))));
            expected = turn;
            break;
          case 3:
            ASSERT_EQ(contents<std::uint32_t>(backend, *buffer), Words(length, expected));
            break;
          default: step(backend, *buffer, turn); expected = (expected * 3) + turn;
        }
      }
      EXPECT_EQ(contents<std::uint32_t>(backend, *buffer), Words(length, expected));
    }
  });
}

TEST(GpuRuntime, QueuedWorkOutlivesItsBuffers) {
  const auto accumulate = [](KernelBuilder& builder) {
    const gpu::Memory term = builder.input(uint32);
    const gpu::Memory total = builder.output(uint32);
    const Value index = global_index(builder);
    total.store(index, total.load(index) + term.load(index));
  };
  for_each_gpu([&](GpuBackend& backend) {
    constexpr int length = 32 * group_threads;
    const BufferPtr total = zeroed_buffer<std::uint32_t>(backend, length);
    for (std::uint32_t turn = 1; turn <= 100; ++turn) {
      backend.launch(
          {.key = KernelKey::of("test_accumulate"),
           .write = accumulate,
           .groups = length / group_threads,
           .bindings = {whole(*buffer_of(backend, Words(length, turn))), whole(*total)}});
      if (turn % 10 == 0) backend.allocator().empty_cache();
    }
    EXPECT_EQ(contents<std::uint32_t>(backend, *total), Words(length, 5050));
  });
}

TEST(GpuRuntime, RunsEachOfManyGroupsOnce) {
  const auto count_visits = [](KernelBuilder& builder) {
    builder.set_group_size(32);
    builder.output(uint32).atomic(ir::Combine::sum, builder.group_index(), builder.u32(1));
  };
  for_each_gpu([&](GpuBackend& backend) {
    for (const int groups : {65'536, 70'001}) {
      constexpr int room = 1 << 17;
      const BufferPtr visits = zeroed_buffer<std::uint32_t>(backend, room);
      backend.launch({.key = KernelKey::of("test_visits"),
                      .write = count_visits,
                      .groups = groups,
                      .bindings = {whole(*visits)}});
      Words expected(groups, 32);
      expected.resize(room);
      EXPECT_TRUE(contents<std::uint32_t>(backend, *visits) == expected) << groups << " groups";
    }
  });
}

/// Thread `t` moves word `t * stride` of the input to the same place of an output of bytes, and
/// sums the quad that holds it.
void write_sampler(KernelBuilder& builder) {
  const gpu::Memory words = builder.input(uint32);
  const gpu::Memory bytes = builder.output(uint8);
  const gpu::Memory sums = builder.output(uint32);
  const Value place = builder.thread_index() * builder.argument(Type::u32);
  bytes.store((place * 4) + 1, words.load(place));
  const auto quad = words.load4(place / 4);
  sums.store(builder.thread_index(), quad[0] + quad[1] + quad[2] + quad[3]);
}

TEST(GpuRuntime, ReachesAllOfABindingPast128MiB) {
  for_each_gpu([](GpuBackend& backend) {
    constexpr std::uint32_t stride = 140'001;
    Words numbers(std::size_t{stride} * group_threads);
    std::iota(numbers.begin(), numbers.end(), 0);
    const BufferPtr words = buffer_of(backend, numbers);
    const BufferPtr bytes = zeroed_buffer<std::uint8_t>(backend, words->bytes);
    const BufferPtr sums = zeroed_buffer<std::uint32_t>(backend, group_threads);
    backend.launch({.key = KernelKey::of("test_sampler"),
                    .write = write_sampler,
                    .bindings = {whole(*words), whole(*bytes), whole(*sums)},
                    .arguments = {stride}});
    Words expected_bytes(numbers.size());
    Words expected_sums;
    for (std::uint32_t place = 0; place < numbers.size(); place += stride) {
      expected_bytes[place] = (place % 256) << 8U;
      expected_sums.push_back((16 * (place / 4)) + 6);
    }
    EXPECT_TRUE(contents<std::uint32_t>(backend, *bytes) == expected_bytes);
    EXPECT_EQ(contents<std::uint32_t>(backend, *sums), expected_sums);
  });
}

TEST(GpuRuntime, NamesTheLimitWhenPagesRunOut) {
  for_each_gpu([](GpuBackend& backend) {
    const gpu::Limits& limits = backend.limits();
    if (limits.max_binding_bytes > (std::int64_t{4} << 30)) return;  // It has no pages.
    const BufferPtr buffer = backend.allocate(limits.max_binding_bytes + 1);
    const auto write = [&](KernelBuilder& builder) {
      for (int i = 0; i < limits.max_bindings; ++i) static_cast<void>(builder.input(uint32));
    };
    try {
      backend.launch({.key = KernelKey::of("test_crowded"),
                      .write = write,
                      .bindings = std::vector(limits.max_bindings, whole(*buffer))});
      ADD_FAILURE() << "the launch was accepted";
    } catch (const DeviceError& error) {
      EXPECT_NE(std::string(error.what()).find("maxStorageBuffers"), std::string::npos);
    }
  });
}

TEST(GpuRuntime, StaysUsableAfterRunningOutOfMemory) {
  for_each_gpu([](GpuBackend& backend) {
    const BufferPtr buffer = buffer_of(backend, Words(group_threads, 2));
    step(backend, *buffer, 1);
    // Straight from the allocator, so that the driver is the one to refuse.
    EXPECT_THROW(static_cast<void>(backend.allocator().allocate(std::int64_t{1} << 42)),
                 MemoryError);
    step(backend, *buffer, 1);
    EXPECT_EQ(contents<std::uint32_t>(backend, *buffer), Words(group_threads, 22));
  });
}

void work_alone(GpuBackend& backend, std::uint32_t seed) {
  for (int round = 0; round < 20; ++round) {
    const BufferPtr buffer = buffer_of(backend, Words(group_threads, seed));
    std::uint32_t expected = seed;
    for (std::uint32_t turn = 0; turn < 40; ++turn) {
      step(backend, *buffer, turn);
      backend.flush();
      expected = (expected * 3) + turn;
    }
    if (round % 4 == 0) backend.allocator().empty_cache();
    EXPECT_EQ(contents<std::uint32_t>(backend, *buffer), Words(group_threads, expected));
  }
}

TEST(GpuRuntime, ServesManyThreads) {
  for_each_gpu([](GpuBackend& backend) {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::uint32_t seed = 0; seed < 4; ++seed) {
      threads.emplace_back(work_alone, std::ref(backend), seed);
    }
  });
}

/// Starts a long formula that no cache has seen, so that the driver has to compile it.
void start_new_formula(Device device) {
  std::random_device coin;
  Tensor x = asarray({1.0F, 2.0F}, {.device = device});
  for (int turn = 0; turn < 14; ++turn) x = coin() % 2 == 0 ? sin(x) : exp(x);
  eval(x);
}

[[noreturn]] void exit_with_work_in_flight(GpuBackend& backend) {
  start_new_formula(backend.device());
  backend.synchronize();
  start_new_formula(backend.device());
  std::exit(0);
}

TEST(GpuRuntimeDeathTest, ExitsCleanlyWithWorkInFlight) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for_each_gpu([](GpuBackend& backend) {
    EXPECT_EXIT(exit_with_work_in_flight(backend), testing::ExitedWithCode(0), "^$");
  });
}

}  // namespace
}  // namespace tercet::test
