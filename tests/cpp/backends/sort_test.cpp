#include <cmath>
#include <limits>
#include <numeric>

#include "backends/primitive_support.hpp"
#include "core/text.hpp"

namespace tercet::test {
namespace {

struct SortCase {
  std::int64_t rows = 1;
  std::int64_t n = 1;
  std::int64_t k = n;
  bool descending = false;
  bool values = true;
  bool order = true;
  std::int64_t offset = 0;
};

template <class T, class Index>
std::pair<std::vector<T>, std::vector<Index>> sort_by_loop(const std::vector<T>& keys,
                                                           const SortCase& sort) {
  const auto less = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  std::vector<T> values;
  std::vector<Index> order;
  std::vector<Index> places(sort.n);
  for (const T* row = keys.data(); row != keys.data() + keys.size(); row += sort.n) {
    std::iota(places.begin(), places.end(), 0);
    const auto before = [&](Index a, Index b) {
      if (!less(row[a], row[b]) && !less(row[b], row[a])) return a < b;
      return less(row[a], row[b]) != sort.descending;
    };
    std::partial_sort(places.begin(), places.begin() + sort.k, places.end(), before);
    for (const Index place : std::span(places).first(sort.k)) {
      values.push_back(row[place]);
      order.push_back(place);
    }
  }
  return {values, order};
}

template <class T, class Index = std::int32_t>
void check_sort(const SortCase& sort, const std::vector<T>& keys) {
  SCOPED_TRACE(text("{} of {} in {} rows", sort.k, sort.n, sort.rows));
  const auto expected = sort_by_loop<T, Index>(keys, sort);
  on_each_backend<T, Index>([&](Backend& backend) {
    Sort request{.keys = to_backend(backend, keys, {sort.rows, sort.n}, sort.offset),
                 .descending = sort.descending,
                 .k = sort.k};
    if (sort.values) request.values = poisoned<T>(backend, {sort.rows, sort.k});
    if (sort.order) request.order = poisoned<Index>(backend, {sort.rows, sort.k});
    backend.sort(request);
    if (request.values) {
      EXPECT_TRUE(same_bits(to_host<T>(backend, *request.values), expected.first));
    }
    if (request.order) {
      EXPECT_TRUE(same_bits(to_host<Index>(backend, *request.order), expected.second));
    }
  });
}

/// Keys that vary in every byte, with ties, and with every special value many times.
template <class T>
std::vector<T> awkward_keys(std::int64_t count) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> specials = {Limits::lowest(), Limits::max(), T(0), T(1)};
  if constexpr (std::floating_point<T>) {
    specials.insert(specials.end(),
                    {-T(0), Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(),
                     -Limits::quiet_NaN(), Limits::denorm_min(), -Limits::denorm_min()});
  }
  Sampler sampler;
  std::vector<T> keys = sampler.whole<T>(count, -(INT64_MAX / 2), INT64_MAX / 2);
  for (T& key : keys) {
    const std::int64_t kind = sampler.integer(0, 99);
    if (kind < std::ssize(specials)) key = specials[kind];
    if (kind > 80) key = keys[sampler.integer(0, count - 1)];
  }
  return keys;
}

template <class T, class Index = std::int32_t>
void check_sorts(const std::vector<SortCase>& cases) {
  for (const SortCase& sort : cases) {
    check_sort<T, Index>(sort, awkward_keys<T>(sort.rows * sort.n));
  }
}

TEST(Sort, ShortRows) {
  check_sorts<float>({{1, 1}, {3000, 1}, {2500, 2}, {700, 3}, {130, 32}, {65, 33}, {5, 1000}});
  check_sorts<float>({{3, 1025}, {2, 2048}, {40, 100, 7}, {9, 300, 300, true}});
}

TEST(Sort, LongRows) {
  check_sorts<float>({{1, 2049}, {3, 4096}, {5, 6001}, {1, 100'003}, {2, 9000, 9000, true}});
  check_sorts<float>({{2, 9000, 129}, {2, 9000, 8999, true}});
}

TEST(Sort, FewOfMany) {
  check_sorts<float>({{7, 512, 1}, {7, 1797, 10}, {3, 32768, 16, true}, {2, 5000, 128}});
  check_sorts<float>({{1, 500'001, 3}, {1, 300'000, 100, true}, {2, 8193, 64}, {2, 4097, 100}});
}

TEST(Sort, FewOfManyInAnyArrangement) {
  constexpr int n = 40'000;
  const std::vector<float (*)(int)> arrangements = {
      [](int /*i*/) { return 3.0F; },
      [](int i) { return static_cast<float>(i); },
      [](int i) { return static_cast<float>(-i); },
      [](int i) { return static_cast<float>(i % 1024); },
      [](int i) { return static_cast<float>(i % 256); },
      [](int /*i*/) { return std::numeric_limits<float>::quiet_NaN(); },
  };
  std::vector<float> keys;
  for (const auto key_at : arrangements) {
    for (int i = 0; i < n; ++i) keys.push_back(key_at(i));
  }
  for (const int k : {1, 16, 128}) {
    for (const bool descending : {false, true}) {
      check_sort({std::ssize(arrangements), n, k, descending}, keys);
    }
  }
}

TEST(Sort, OnlyValuesOrOnlyOrderFromAnyOffset) {
  for (SortCase sort : {SortCase{9, 50}, SortCase{2, 5000}, SortCase{2, 20'000, 5}}) {
    sort.offset = 67;
    for (const bool values : {false, true}) {
      sort.values = values;
      sort.order = !values;
      check_sorts<std::int32_t>({sort});
    }
  }
}

TEST(Sort, EveryDType) {
  const std::vector<SortCase> cases = {{4, 1024}, {2, 3000, 3000, true}, {2, 6000, 9}};
  check_sorts<std::uint32_t>(cases);
  check_sorts<std::int64_t, std::int64_t>(cases);
  check_sorts<std::uint64_t>(cases);
  check_sorts<double, std::int64_t>(cases);
}

TEST(Sort, FewOfManyPast128MiB) {
  std::vector<float> keys = Sampler().fractions(past_128_mib);
  keys.back() = 2;
  check_sort({1, past_128_mib, 50, true}, keys);
}

}  // namespace
}  // namespace tercet::test
