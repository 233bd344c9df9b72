// The C++ side of sets, statistics and puts. The Python tests hold the details against NumPy.
#include "tercet/statistics.hpp"

#include <gtest/gtest.h>

#include "support/devices.hpp"
#include "tercet/creation.hpp"
#include "tercet/errors.hpp"
#include "tercet/indexing.hpp"
#include "tercet/sets.hpp"

namespace tercet {
namespace {

TEST(Statistics, ResultsUnpackAndOptionsTakePlainValues) {
  for (const Device device : test::test_devices()) {
    const Tensor x = asarray({0, 2, 1, 2}, {.device = device});
    const auto [values, occurrences] = unique_counts(x);
    EXPECT_EQ(occurrences.to_vector<int>(), (std::vector{1, 1, 2}));
    EXPECT_EQ(searchsorted(values, 1, {.side = Side::right}).item<int>(), 2);
    const auto [counts, edges] = histogram(x, {.bins = 2, .range = {{0, 4}}});
    EXPECT_EQ(counts.to_vector<int>(), (std::vector{2, 2}));
    EXPECT_EQ(edges.to_vector<int>(), (std::vector{0, 2, 4}));
    EXPECT_EQ(quantile(x, 0.5).item<double>(), 1.5);
  }
}

TEST(Put, ChangesNoCopyAndNothingOnFailure) {
  for (const Device device : test::test_devices()) {
    Tensor x = asarray({1, 2, 3}, {.device = device});
    const Tensor copy = x;
    put(x, asarray({0, -1}, {.device = device}), 7);
    EXPECT_THROW(put_along_axis(x, asarray({1, 3}, {.device = device}), 9), IndexError);
    EXPECT_EQ(x.to_vector<int>(), (std::vector{7, 2, 7}));
    EXPECT_EQ(copy.to_vector<int>(), (std::vector{1, 2, 3}));
  }
}

}  // namespace
}  // namespace tercet
