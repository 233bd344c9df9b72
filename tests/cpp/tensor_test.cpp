// What is particular to C++: tensors as values, subscripts, and wrapped memory.
#include <gtest/gtest.h>

#include <array>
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
static_assert(!std::is_reference_v<decltype(Tensor().shape())>, "it would dangle");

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

TEST_P(OnDevice, NestedListsGiveAxes) {
  const Tensor x = asarray({{1, 2, 3}, {4, 5, 6}});
  EXPECT_EQ(x.shape(), (Shape{2, 3}));
  EXPECT_EQ(x.dtype(), int32);
  EXPECT_EQ(x.to_vector<int>(), (Ints{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(asarray({{1}, {2}}).shape(), (Shape{2, 1}));
  EXPECT_EQ(asarray({{{1.F, 2.F}}, {{3.F, 4.F}}}).shape(), (Shape{2, 1, 2}));
  EXPECT_EQ(asarray({{{{true, false}}}}, {.dtype = int8}).shape(), (Shape{1, 1, 1, 2}));
  EXPECT_THROW(static_cast<void>(asarray({{1, 2}, {3}})), ValueError);
}

TEST_P(OnDevice, ElementsAreATypedSnapshot) {
  Tensor x = matrix();
  const auto same = read<int>(x);
  const auto turned = read<double>(matrix_transpose(x));
  x[0] = 9;
  EXPECT_EQ(Ints(same.begin(), same.end()), (Ints{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(turned(2, 1), 5.0);
  EXPECT_EQ(turned.at(-1, 0), 2.0);
  EXPECT_EQ(turned.span()[1], 3.0);
  EXPECT_THROW(static_cast<void>(turned.at(3, 0)), IndexError);
  EXPECT_THROW(static_cast<void>(turned.at(0)), IndexError);
  std::array<float, 6> out{};
  x.copy_to(std::span(out));
  EXPECT_EQ(out, (std::array<float, 6>{9, 9, 9, 3, 4, 5}));
}

TEST_P(OnDevice, ADownloadHasTheElementsOfItsStart) {
  Tensor x = matrix() * 2;
  const Download download(x);
  x[1] = -1;
  Event(GetParam()).synchronize();
  EXPECT_EQ(download.result().device(), Device());
  EXPECT_EQ(download.result().to_vector<int>(), (Ints{0, 2, 4, 6, 8, 10}));
  EXPECT_THROW(static_cast<void>(Download(take(x, asarray({6}))).result()), IndexError);
}

TEST_P(OnDevice, GpusHaveHandlesAndLimitsAndLoadKernelsAhead) {
  const bool is_gpu = GetParam() != Device();
  EXPECT_EQ(native_handles(GetParam()).device != nullptr, is_gpu);
  EXPECT_EQ(native_handles(GetParam()).stream != nullptr, is_gpu);
  EXPECT_EQ(device_info(GetParam()).limits.has_value(), is_gpu);
  const Tensor y = max((matrix() ^ 5) - (matrix() >> 1), {.axis = 1});
  const Counters before = counters();
  load_kernels(y);
  EXPECT_EQ(counters().launches, before.launches);
  EXPECT_EQ(y.to_vector<int>(), (Ints{6, 5}));
  EXPECT_EQ(counters().compilations, before.compilations + 1);
}

TEST(Edit, WritesTheTensorAndNotItsCopies) {
  Tensor x = matrix_transpose(asarray({{1, 2}, {3, 4}}, {.device = "cpu"}));
  const Tensor copy = x;
  edit<int>(x)(0, 1) = 7;
  EXPECT_EQ(x.to_vector<int>(), (Ints{1, 7, 2, 4}));
  EXPECT_EQ(copy.to_vector<int>(), (Ints{1, 3, 2, 4}));
  EXPECT_THROW(static_cast<void>(edit<float>(x)), TypeError);
  EXPECT_THROW(static_cast<void>(edit<int>(x).end()), ValueError);
}

TEST(WrappedMemory, IsReadOnlyIfConst) {
  const Ints outside = {1, 2, 3, 4};
  Tensor x = wrap(outside.data(), {2, 2}, {.strides = {{1, 2}}});
  EXPECT_EQ(x.to_vector<int>(), (Ints{1, 3, 2, 4}));
  EXPECT_THROW(x += 1, ValueError);
}

TEST(WrappedMemory, IsSharedBothWaysAndNeverReadLate) {
  Ints outside = {1, 2, 3, 4};
  Tensor x = wrap(outside.data(), {4});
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
