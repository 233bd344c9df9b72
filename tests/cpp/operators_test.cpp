#include "tercet/operators.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "support/devices.hpp"
#include "tercet/creation.hpp"
#include "tercet/errors.hpp"

namespace tercet {
namespace {

using Integers = std::vector<int>;

Integers values(const Tensor& x) { return x.to_vector<int>(); }

template <class A, class B>
concept Addable = requires(A a, B b) { a + b; };
template <class A>
concept Incrementable = requires { std::declval<A>() += 1; };

static_assert(Addable<Selection, double> && Addable<Scalar, Tensor>);
static_assert(!Addable<Scalar, Scalar> && !Addable<Tensor, DType> && !Addable<Tensor, Shape>);
static_assert(Incrementable<Tensor&> && Incrementable<Selection>);
static_assert(!Incrementable<const Tensor&> && !Incrementable<Tensor>);

TEST(Operators, MeanWhatTheyDoInPython) {
  for (const Device device : test::test_devices()) {
    SCOPED_TRACE(to_string(device));
    const Tensor x = asarray({-7, 0, 6}, {.device = device});
    EXPECT_EQ(values(1 - (2 * -x) + +x), (Integers{-20, 1, 19}));
    EXPECT_EQ((x / 2).to_vector<float>(), (std::vector{-3.5F, 0.0F, 3.0F}));
    EXPECT_EQ(values(x % 4), (Integers{1, 0, 2}));
    EXPECT_EQ(values((((~x << 2) >> 1) & 0xff) ^ (x | 1)), (Integers{-11, 255, 245}));
    const Tensor order = (x < 0) + (2 * (x <= 0)) + (4 * (x > 0)) + (8 * (x >= 0));
    EXPECT_EQ(values(order), (Integers{3, 10, 12}));
    EXPECT_EQ(values((x == 6) + (2 * (6 != x)) + (4 * !x)), (Integers{2, 6, 1}));
  }
}

TEST(Operators, CompoundAssignmentWritesToTensorsAndTheirParts) {
  for (const Device device : test::test_devices()) {
    SCOPED_TRACE(to_string(device));
    Tensor x = asarray({1, 2, 3}, {.device = device});
    const Tensor before = x;
    (x += 10) *= 2;
    x[0] -= x[2];
    x[x > 0] %= 5;
    EXPECT_EQ(values(x), (Integers{-4, 4, 1}));
    EXPECT_EQ(values(before), (Integers{1, 2, 3}));
    EXPECT_THROW(x /= 2, TypeError);
    EXPECT_THROW(x += zeros({2, 3}, {.dtype = int32, .device = device}), ValueError);
  }
}

TEST(Operators, ClipAndWhereTakeTensorsAndNumbers) {
  for (const Device device : test::test_devices()) {
    SCOPED_TRACE(to_string(device));
    const Tensor x = asarray({-5, 2, 9}, {.device = device});
    EXPECT_EQ(values(clip(x, {.min = 0, .max = 3})), (Integers{0, 2, 3}));
    EXPECT_EQ(values(clip(x, {.max = x[1]})), (Integers{-5, 2, 2}));
    EXPECT_EQ(values(where(x > 0, x, 0)), (Integers{0, 2, 9}));
  }
}

}  // namespace
}  // namespace tercet
