// How the CUDA backend treats the driver.
#include "mock/driver.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "tercet/tercet.hpp"

namespace tercet::test {
namespace {

constexpr Device mock_card(DeviceKind::cuda);

void work() {
  eval(asarray({1.0F, 2.0F}, {.device = mock_card}) + 1);
  synchronize(mock_card);
}

CUcontext current_context() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

/// Prints why the card cannot be opened, and ends the process.
[[noreturn]] void report_refusal(const MockDriver& driver) {
  mock_driver() = driver;
  try {
    work();
  } catch (const DeviceError& error) {
    std::cerr << error.what();
  }
  std::filesystem::remove_all(std::getenv("TERCET_CACHE_DIR"));
  std::exit(0);
}

TEST(CudaDriverDeathTest, SaysWhyThereIsNoCard) {
  EXPECT_EXIT(report_refusal({.start = CUDA_ERROR_NO_DEVICE}), testing::ExitedWithCode(0),
              "cuda:0 is not available: .*no device is detected");
  EXPECT_EXIT(report_refusal({.version = 12'040}), testing::ExitedWithCode(0),
              "driver supports CUDA 12, and this build needs CUDA 13");
}

TEST(CudaDriver, LeavesEachThreadsContextAsItWas) {
  work();
  EXPECT_EQ(current_context(), nullptr);
  std::jthread([] {
    int owner = 0;
    auto* foreign = reinterpret_cast<CUcontext>(&owner);
    cuCtxPushCurrent(foreign);
    work();
    empty_cache(mock_card);
    EXPECT_EQ(current_context(), foreign);
  });
}

TEST(CudaDriver, WaitsForQueuedWorkBeforeFreeingMemory) {
  eval(asarray({1.0F, 2.0F}, {.device = mock_card}) + 1);
  ASSERT_TRUE(mock_driver().busy);
  ASSERT_GT(memory_stats(mock_card).cached_bytes, 0);
  empty_cache(mock_card);
  EXPECT_EQ(mock_driver().freed_while_busy, 0);
}

TEST(CudaDriver, StaysUsableAfterRunningOutOfMemory) {
  const std::int64_t bytes = device_info(mock_card).memory - (1 << 30);
  EXPECT_THROW(eval(ones({bytes}, {.dtype = uint8, .device = mock_card})), MemoryError);
  EXPECT_NO_THROW(work());
}

}  // namespace
}  // namespace tercet::test
