// What is particular to C++ in the functions that cut, pad and combine tensors.
#include <gtest/gtest.h>

#include <vector>

#include "support/devices.hpp"
#include "tercet/tercet.hpp"

namespace tercet {
namespace {

class Shapes : public testing::TestWithParam<Device> {
 protected:
  static void expect_values(const Tensor& x, const std::vector<int>& expected) {
    EXPECT_EQ(x.to_vector<int>(), expected);
  }

 private:
  DeviceScope scope_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Every, Shapes, testing::ValuesIn(test::test_devices()));

TEST_P(Shapes, BracesMakeACountAPosition) {
  const Tensor x = asarray({0, 1, 2, 3, 4, 5});
  expect_values(split(x, 2).back(), {3, 4, 5});
  expect_values(split(x, {2}).back(), {2, 3, 4, 5});
}

TEST_P(Shapes, ViewsAreIndependentUntilTied) {
  Tensor x = asarray({0, 1, 2, 3});
  const Tensor apart = as_strided(x, {2}, {2});
  const Tensor tied = x.alias(as_strided(x, {2}, {2}));
  EXPECT_FALSE(shares_memory(x, apart));
  EXPECT_TRUE(shares_memory(x, tied));
  x[2] = 9;
  expect_values(apart, {0, 2});
  expect_values(tied, {0, 9});
}

TEST_P(Shapes, OptionsAreGivenByName) {
  const Tensor x = asarray({1, 2, 3});
  expect_values(pad(x, {{2, 0}}, {.mode = PadMode::reflect}), {3, 2, 1, 2, 3});
  expect_values(pad(x, {{1, 1}}, {.values_by_axis = {{7, 8}}}), {7, 1, 2, 3, 8});
  expect_values(roll(x, {1}), {3, 1, 2});
  expect_values(diff(x, {.prepend = 0}), {1, 1, 1});
  expect_values(sliding_window_view(x, {1}, {.step = {2}}), {1, 3});
  expect_values(einsum("i,i", {x, x}), {14});
}

}  // namespace
}  // namespace tercet
