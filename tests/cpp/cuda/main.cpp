// The tests of the CUDA backend that need no card. NVRTC is real, and the driver is a mock.
#include <gtest/gtest.h>

#include <cstdlib>

#include "scratch_folder.hpp"

int main(int argc, char** argv) try {
  testing::InitGoogleTest(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // With an empty cache, every kernel goes through the compiler.
  const tercet::test::ScratchFolder cache;
  setenv("TERCET_CACHE_DIR", cache.path().c_str(), 1);
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
