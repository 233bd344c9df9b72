#include <cmath>
#include <limits>

#include "backends/primitive_support.hpp"

namespace tercet::test {
namespace {

using ir::Combine;

template <class T>
std::vector<T> scan_by_loop(std::vector<T> values, const Shape& shape, Combine how) {
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (i / shape[2] % shape[1] > 0) values[i] = combined(how, values[i - shape[2]], values[i]);
  }
  return values;
}

template <class T>
std::vector<T> scan_on(Backend& backend, const std::vector<T>& values, const Shape& shape,
                       Combine how, std::int64_t offset = 0) {
  const Array result = poisoned<T>(backend, shape);
  backend.scan(
      {.input = to_backend(backend, values, shape, offset), .result = result, .combine = how});
  return to_host<T>(backend, result);
}

template <class T>
void check_scans(const std::vector<Shape>& shapes, Combine how = Combine::sum,
                 std::int64_t offset = 0) {
  Sampler sampler;
  for (const Shape& shape : shapes) {
    SCOPED_TRACE(to_string(shape));
    const std::vector<T> values = how == Combine::sum ? sampler.whole<T>(shape.product(), -9, 9)
                                                      : sampler.factors<T>(shape.product());
    const std::vector<T> expected = scan_by_loop(values, shape, how);
    on_each_backend<T>([&](Backend& backend) {
      EXPECT_TRUE(same_values(scan_on(backend, values, shape, how, offset), expected));
    });
  }
}

TEST(Scan, OneRowOfAnyLength) {
  for (const int n : {1, 2, 7, 8, 9, 2047, 2048, 2049, 16384, 16385, 24577, 300'001}) {
    check_scans<std::int32_t>({{1, n, 1}});
  }
}

TEST(Scan, ManyRows) {
  check_scans<float>({{5000, 1, 1}, {3001, 2, 1}, {1777, 5, 1}, {333, 64, 1}, {70, 1023, 1}});
  check_scans<float>({{9, 2048, 1}, {9, 2050, 1}, {5, 9001, 1}, {3, 40'000, 1}, {3, 40'001, 1}});
  check_scans<float>({{20, 17'000, 1}});
}

TEST(Scan, Columns) {
  check_scans<std::int32_t>({{1, 1, 2}, {1, 9, 300}, {4, 64, 5}, {3, 65, 7}, {2, 5000, 3}});
  check_scans<std::int32_t>({{1, 200'000, 2}, {900, 3, 4}, {1, 130, 4100}});
}

TEST(Scan, StartsAtAnyOffset) {
  for (const int offset : {1, 4, 67}) {
    check_scans<float>({{1, 30'000, 1}, {50, 12, 1}, {2, 100, 3}}, Combine::sum, offset);
  }
}

TEST(Scan, EveryDType) {
  const std::vector<Shape> shapes = {{2, 20'000, 1}, {2, 70, 3}};
  check_scans<std::uint32_t>(shapes, Combine::prod);
  check_scans<std::int64_t>(shapes, Combine::sum);
  check_scans<std::uint64_t>(shapes, Combine::prod);
  check_scans<float>(shapes, Combine::prod);
  check_scans<double>(shapes, Combine::sum);
  check_scans<Complex64>(shapes, Combine::prod);
  check_scans<Complex128>(shapes, Combine::sum);
}

TEST(Scan, NanAndInfinityStayInTheirRow) {
  const Shape shape{4, 700, 1};
  std::vector<float> values(shape.product(), 1);
  values[350] = std::numeric_limits<float>::quiet_NaN();
  values[1400] = std::numeric_limits<float>::infinity();
  on_each_backend<float>([&](Backend& backend) {
    EXPECT_TRUE(same_values(scan_on(backend, values, shape, Combine::sum),
                            scan_by_loop(values, shape, Combine::sum)));
  });
}

TEST(Scan, LongSumsAreAccurateAndRepeatable) {
  for (const Shape& shape : {Shape{1, 2'000'000, 1}, Shape{1, 1'000'000, 2}}) {
    std::vector<float> values = Sampler().fractions(shape.product());
    for (float& value : values) value += 100;
    const auto exact = scan_by_loop<double>({values.begin(), values.end()}, shape, Combine::sum);
    on_each_backend<float>([&](Backend& backend) {
      const std::vector<float> first = scan_on(backend, values, shape, Combine::sum);
      EXPECT_TRUE(close_to(first, exact, 1e-5));
      EXPECT_TRUE(same_bits(scan_on(backend, values, shape, Combine::sum), first));
    });
  }
}

TEST(Scan, Past128MiB) { check_scans<std::int32_t>({{1, past_128_mib, 1}}); }

}  // namespace
}  // namespace tercet::test
