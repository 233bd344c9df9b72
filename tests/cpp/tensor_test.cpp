// What is particular to C++: tensors as values, subscripts, and wrapped memory.
#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "support/devices.hpp"
#include "tercet/tercet.hpp"

namespace tercet {
namespace {

using Ints = std::vector<int>;

template <class T>
concept TakesWrites = requires(T&& x) { std::forward<T>(x)[0] += 1; };
static_assert(TakesWrites<Tensor&>);
static_assert(!TakesWrites<Tensor>, "a write to a temporary would be lost");
static_assert(!TakesWrites<const Tensor&>);

class OnDevice : public testing::TestWithParam<Device> {
 protected:
  /// 0 to 5, as two rows.
  static Tensor matrix() { return reshape(asarray({0, 1, 2, 3, 4, 5}), {2, 3}); }

 private:
  DeviceScope scope_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Every, OnDevice, testing::ValuesIn(test::test_devices()));

TEST_P(OnDevice, CopiesAndViewsAreIndependent) {
  Tensor x = matrix();
  const Tensor copy = x;
  const Tensor pending = x * 2;
  Tensor row = x[0];
  Tensor flipped = flip(x);
  x[{1, all}] = 9;
  row += 10;
  flipped[0][0] = -1;
  EXPECT_EQ(x.to_vector<int>(), (Ints{0, 1, 2, 9, 9, 9}));
  EXPECT_EQ(copy.to_vector<int>(), (Ints{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(pending.to_vector<int>(), (Ints{0, 2, 4, 6, 8, 10}));
  EXPECT_EQ(row.to_vector<int>(), (Ints{10, 11, 12}));
  EXPECT_EQ(flipped.to_vector<int>(), (Ints{-1, 4, 3, 2, 1, 0}));
}

TEST_P(OnDevice, SubscriptsWriteThrough) {
  Tensor x = matrix();
  x[{all, Slice{1}}] = x[{all, Slice{0, -1}}];
  EXPECT_EQ(x.to_vector<int>(), (Ints{0, 0, 1, 3, 3, 4}));
  x[{ellipsis, -1}] *= 5;
  x[x == 3] = 7;
  x[{asarray({0, 0}), asarray({1, -3})}] += asarray({1, 2});
  EXPECT_EQ(x.to_vector<int>(), (Ints{2, 1, 5, 7, 7, 20}));
}

TEST_P(OnDevice, ASelectionOutlivesItsTensor) {
  auto row = [] {
    Tensor x = matrix();
    return x[1];
  }();
  EXPECT_EQ(row.to_vector<int>(), (Ints{3, 4, 5}));
}

TEST_P(OnDevice, ARefusedWriteLosesNothing) {
  Tensor x = matrix();
  EXPECT_THROW(x[asarray({0, 2})] = 1, IndexError);
  EXPECT_THROW(x[2] = 1, IndexError);
  EXPECT_THROW(x[0] = asarray({1, 2}), ValueError);
  EXPECT_THROW(x += 0.5, TypeError);
  EXPECT_THROW(x[0] = std::int64_t{1} << 40, OverflowError);
  Tensor repeated = broadcast_to(x, {2, 2, 3});
  EXPECT_THROW(repeated += 1, ValueError);
  EXPECT_EQ(x.to_vector<int>(), (Ints{0, 1, 2, 3, 4, 5}));
}

TEST_P(OnDevice, ThreadsReadOnePendingTensor) {
  for (int round = 0; round < 20; ++round) {
    const Tensor shared = cumulative_sum(matrix() + round, {.axis = 1, .dtype = int32}) * 2;
    std::vector<int> totals(4);
    std::vector<std::jthread> readers;
    readers.reserve(totals.size());
    for (int& total : totals) readers.emplace_back([&] { total = sum(shared).item<int>(); });
    readers.clear();
    EXPECT_EQ(totals, Ints(4, 52 + (24 * round)));
  }
}

TEST(WrappedMemory, IsSharedBothWaysAndNeverReadLate) {
  Ints outside = {1, 2, 3, 4};
  Tensor x = wrap_memory({.data = outside.data(), .dtype = int32, .shape = {4}, .strides = {1}});
  const Tensor copy = x;
  const Tensor total = sum(x * x);
  outside[0] = 100;
  x[Slice{2}] = x[Slice{1, 3}];
  EXPECT_EQ(outside, (Ints{100, 2, 2, 3}));
  EXPECT_EQ(copy.to_vector<int>(), (Ints{1, 2, 3, 4}));
  EXPECT_EQ(total.item<int>(), 30);
}

TEST(SharedMemory, LeavesEarlierCopiesAlone) {
  const Tensor x = asarray({1, 2}, {.device = "cpu"});
  const Tensor copy = x;  // NOLINT(performance-unnecessary-copy-initialization)
  const SharedMemory memory = share_memory(x);
  *static_cast<int*>(memory.data) = 7;
  EXPECT_EQ(x.to_vector<int>(), (Ints{7, 2}));
  EXPECT_EQ(copy.to_vector<int>(), (Ints{1, 2}));
}

}  // namespace
}  // namespace tercet
