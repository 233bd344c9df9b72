#include <cmath>
#include <limits>

#include "backends/primitive_support.hpp"
#include "core/text.hpp"

namespace tercet::test {
namespace {

using ir::Combine;

constexpr std::array every_combine = {Combine::sum, Combine::prod, Combine::min, Combine::max,
                                      Combine::replace};

struct Extents {
  std::int64_t outer = 1;
  std::int64_t n = 1;
  std::int64_t bins = 1;
  std::int64_t inner = 1;
  bool whole_rows = false;  ///< One index serves all of `inner`.
};

/// One for each way in which a backend is likely to scatter.
const std::vector<Extents> typical = {
    {.n = 40, .bins = 9, .inner = 3},
    {.n = 20'000, .bins = 50},
    {.n = 6000, .bins = 4000},
    {.n = 3000, .bins = 70, .inner = 8, .whole_rows = true},
};

/// A scatter on the host. The layouts index the vectors.
template <class T, class Index = std::int32_t>
struct Problem {
  Extents extents;
  Combine how;
  std::vector<T> target, source;
  std::vector<Index> indices;
  Layout source_layout, index_layout;

  Problem(const Extents& sizes, Combine combine) : extents(sizes), how(combine) {
    const auto [outer, n, bins, inner, whole_rows] = sizes;
    Sampler sampler;
    const auto sample = [&](std::int64_t count) {
      if (how == Combine::prod) return sampler.factors<T>(count);
      const std::int64_t most = how == Combine::sum ? 9 : 1'000'000;
      return sampler.whole<T>(count, -most, most);
    };
    target = sample(outer * bins * inner);
    source = sample(outer * n * inner);
    source_layout = index_layout = Layout::contiguous({outer, n, inner});
    if (whole_rows) index_layout.strides = {n, 1, 0};
    indices = sampler.whole<Index>(outer * n * (whole_rows ? 1 : inner), -bins, bins - 1);
  }

  template <class Total = T>
  [[nodiscard]] std::vector<Total> by_loop() const {
    const auto [outer, n, bins, inner, whole_rows] = extents;
    std::vector<Total> result(target.begin(), target.end());
    for (std::int64_t o = 0; o < outer; ++o) {
      for (std::int64_t j = 0; j < n; ++j) {
        for (std::int64_t i = 0; i < inner; ++i) {
          const auto at = [&](const Layout& layout) {
            const Shape& strides = layout.strides;
            return layout.offset + (o * strides[0]) + (j * strides[1]) + (i * strides[2]);
          };
          const std::int64_t index = indices[at(index_layout)];
          if (index < -bins || index >= bins) continue;
          Total& cell = result[(((o * bins) + (index < 0 ? index + bins : index)) * inner) + i];
          cell = combined<Total>(how, cell, source[at(source_layout)]);
        }
      }
    }
    return result;
  }

  [[nodiscard]] std::vector<T> on(Backend& backend, Buffer* status = nullptr) const {
    Scatter request{
        .target = to_backend(backend, target, {extents.outer, extents.bins, extents.inner}),
        .indices = to_backend(backend, indices, {std::ssize(indices)}),
        .source = to_backend(backend, source, {std::ssize(source)}),
        .combine = how,
        .status = status};
    request.indices.layout = index_layout;
    request.source.layout = source_layout;
    backend.scatter(request);
    return to_host<T>(backend, request.target);
  }

  void check() const {
    SCOPED_TRACE(text("combine {} of {} into {} bins", static_cast<int>(how), source_layout.shape,
                      extents.bins));
    const std::vector<T> expected = by_loop();
    on_each_backend<T, Index>(
        [&](Backend& backend) { EXPECT_TRUE(same_values(on(backend), expected)); });
  }
};

template <class T, class Index = std::int32_t>
void check_scatters(const std::vector<Extents>& cases, Combine how = Combine::sum) {
  for (const Extents& extents : cases) Problem<T, Index>(extents, how).check();
}

TEST(Scatter, EveryCombine) {
  for (const Combine how : every_combine) {
    check_scatters<float>(typical, how);
    check_scatters<std::int32_t>(typical, how);
  }
}

TEST(Scatter, EveryDType) {
  check_scatters<std::uint32_t>(typical, Combine::max);
  check_scatters<std::int64_t, std::int64_t>(typical, Combine::min);
  check_scatters<std::uint64_t>(typical, Combine::prod);
  check_scatters<double, std::int64_t>(typical, Combine::sum);
  check_scatters<Complex64>(typical, Combine::prod);
  check_scatters<Complex128>(typical, Combine::sum);
}

TEST(Scatter, AnyExtents) {
  const std::vector<Extents> cases = {
      {1, 1, 1},          {1, 256, 100'000},    {1, 257, 100'000},      {1, 2049, 300},
      {700, 5, 4, 3},     {3, 1000, 7, 5},      {5, 3000, 16},          {3, 40'000, 17},
      {1, 70'000, 256},   {2, 50'000, 257},     {1, 90'000, 1000},      {1, 70'000, 3'000'000},
      {2, 9, 4, 6, true}, {3, 900, 5, 7, true}, {1, 600, 2, 300, true}, {1, 5000, 9000, 4, true},
  };
  check_scatters<float>(cases);
  check_scatters<float>(cases, Combine::replace);
  check_scatters<std::int32_t>(cases);
}

TEST(Scatter, AFewCrowdedBinsAmongMany) {
  for (const Extents& extents : {Extents{1, 40'000, 200'000}, Extents{2, 3000, 20'000, 4, true}}) {
    for (const Combine how : {Combine::sum, Combine::replace}) {
      Problem<float> problem(extents, how);
      for (std::int32_t& index : problem.indices) index %= 5;
      problem.check();
    }
  }
}

TEST(Scatter, ReversedTransposedAndRepeatedOperands) {
  for (Extents extents : typical) {
    extents.outer = 2;
    for (const Combine how : {Combine::sum, Combine::replace}) {
      Problem<float> problem(extents, how);
      problem.source_layout.strides = {1, -2, 2 * extents.n};
      problem.source_layout.offset = 2 * (extents.n - 1);
      problem.index_layout.strides[0] = 0;
      problem.index_layout.offset = 3;
      problem.check();
      problem.source_layout.strides = {0, 0, 0};
      problem.check();
    }
  }
}

TEST(Scatter, NanWinsMinAndMax) {
  for (const Combine how : {Combine::min, Combine::max}) {
    for (const Extents& extents : typical) {
      Problem<float> problem(extents, how);
      problem.source[17] = problem.target[2] = std::numeric_limits<float>::quiet_NaN();
      problem.check();
    }
  }
}

TEST(Scatter, UntouchedElementsKeepTheirBits) {
  for (const Extents& extents : typical) {
    Problem<float> problem(extents, Combine::sum);
    std::ranges::replace(problem.indices, 0, 1);
    std::ranges::replace(problem.indices, -extents.bins, 1);
    problem.target[0] = -0.0F;
    on_each_backend<float>(
        [&](Backend& backend) { EXPECT_TRUE(std::signbit(problem.on(backend)[0])); });
  }
}

template <class T, class Index>
void check_reports(const Extents& extents, Combine how, Index bad) {
  Problem<T, Index> problem(extents, how);
  for (const bool fails : {false, true}) {
    if (fails) problem.indices[5] = problem.indices.back() = bad;
    on_each_backend<T, Index>([&](Backend& backend) {
      const BufferPtr buffer = backend.allocate(sizeof(Status));
      backend.clear(*buffer);
      EXPECT_TRUE(same_values(problem.on(backend, buffer.get()), problem.by_loop()));
      Status status;
      backend.download(*buffer, 0, std::as_writable_bytes(std::span(&status, 1)));
      EXPECT_EQ(status.failed_check, fails ? 1U : 0U);
      EXPECT_EQ(status.index, fails ? bad : 0);
    });
  }
  problem.check();
}

TEST(Scatter, SkipsAndReportsIndicesOutOfRange) {
  for (const Extents& extents : typical) {
    const auto bins = static_cast<std::int32_t>(extents.bins);
    for (const std::int32_t bad : {bins, -bins - 1, INT32_MIN}) {
      check_reports<float>(extents, Combine::sum, bad);
      check_reports<float>(extents, Combine::replace, bad);
      check_reports<std::int32_t>(extents, Combine::sum, bad);
    }
    check_reports<float>(extents, Combine::sum, (std::int64_t{1} << 32) + 1);
  }
}

TEST(Scatter, SumsIntoOneBinAreAccurateAndRepeatable) {
  for (const Extents& extents :
       {Extents{1, 1'000'000, 3}, Extents{1, 500'000, 200'000}, Extents{1, 200'000, 5, 4, true}}) {
    Problem<float> problem(extents, Combine::sum);
    problem.source = Sampler().fractions(std::ssize(problem.source));
    for (float& value : problem.source) value += 100;
    std::ranges::fill(problem.indices, 2);
    on_each_backend<float>([&](Backend& backend) {
      const std::vector<float> first = problem.on(backend);
      EXPECT_TRUE(close_to(first, problem.by_loop<double>(), 1e-5));
      EXPECT_TRUE(same_bits(problem.on(backend), first));
    });
  }
}

TEST(Scatter, MoreValuesThanOneBindingHolds) {
  // Overlapping windows of short vectors stand for long operands.
  Problem<std::int32_t> problem({.outer = 3, .n = 1 << 16, .bins = 50}, Combine::sum);
  problem.extents.outer = (past_128_mib >> 16) + 1;
  problem.target.resize(problem.extents.outer * problem.extents.bins);
  problem.source_layout.shape[0] = problem.extents.outer;
  problem.source_layout.strides[0] = 7;
  problem.index_layout = problem.source_layout;
  problem.check();
}

TEST(Scatter, TargetPast128MiB) {
  Problem<float> problem({.n = 6000, .bins = past_128_mib}, Combine::sum);
  problem.indices.back() = -1;
  problem.check();
}

}  // namespace
}  // namespace tercet::test
