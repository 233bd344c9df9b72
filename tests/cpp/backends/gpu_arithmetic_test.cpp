// Floating-point results that shader compilers and GPUs are free to change, and Tercet is not.
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "support/gpus.hpp"

namespace tercet::test {
namespace {

using gpu::GpuBackend;
using gpu::KernelBuilder;
using ir::Value;

// The host's meaning of what the formulas use.
using std::abs;
using std::ceil;
using std::floor;
using std::sqrt;
using std::trunc;
template <std::floating_point T>
T select(bool condition, T a, T b) {
  return condition ? a : b;
}
template <std::floating_point T>
T like(T /*model*/, double number) {
  return static_cast<T>(number);
}

template <class T>
struct Formula {
  const char* name;
  T (*on_host)(T, T);
  Value (*in_kernel)(Value, Value);

  template <class Generic>
  Formula(const char* name, Generic generic) : name(name), on_host(generic), in_kernel(generic) {}
};

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T>
std::vector<Formula<T>> foldable_formulas() {
  return {
      {"a - a", [](auto a, auto) { return a - a; }},  // NOLINT(misc-redundant-expression)
      {"a / a", [](auto a, auto) { return a / a; }},  // NOLINT(misc-redundant-expression)
      {"a + -a", [](auto a, auto) { return a + -a; }},
      {"a * 0", [](auto a, auto) { return a * 0; }},
      {"a + 0", [](auto a, auto) { return a + 0; }},
      {"0 - a", [](auto a, auto) { return 0 - a; }},
      {"-(a - b)", [](auto a, auto b) { return -(a - b); }},
      {"(a + b) - a", [](auto a, auto b) { return (a + b) - a; }},
      {"(a + 2^23) - 2^23", [](auto a, auto) { return (a + 8388608) - 8388608; }},
      {"a * 3 * 7", [](auto a, auto) { return a * 3 * 7; }},
      {"a * b + a", [](auto a, auto b) { return (a * b) + a; }},
      {"a * 3 + a * b", [](auto a, auto b) { return (a * 3) + (a * b); }},
      {"a / 7", [](auto a, auto) { return a / 7; }},
      {"a * (1 / b)", [](auto a, auto b) { return a * (1 / b); }},
      {"1 / sqrt(a)", [](auto a, auto) { return 1 / sqrt(a); }},
      {"sqrt(a * a)", [](auto a, auto) { return sqrt(a * a); }},
      {"1 / 0", [](auto a, auto) { return like(a, 1.0) / 0; }},
      {"3e38 * 3e38", [](auto a, auto) { return like(a, 3e38) * like(a, 3e38); }},
      {"a - floor(a)", [](auto a, auto) { return a - floor(a); }},
      {"ceil(a)", [](auto a, auto) { return ceil(a); }},
      {"trunc(a)", [](auto a, auto) { return trunc(a); }},
      {"a < b ? a : b", [](auto a, auto b) { return select(a < b, a, b); }},
      {"a < 0 ? -a : a", [](auto a, auto) { return select(a < 0, -a, a); }},
      {"a != b ? 2 : a", [](auto a, auto b) { return select(a != b, like(a, 2.0), a); }},
      {"a - b <= 0 ? 2 : 3",
       [](auto a, auto b) { return select(a - b <= 0, like(a, 2.0), like(a, 3.0)); }},
      {"|a| < inf ? 2 : 3",
       [](auto a, auto) { return select(abs(a) < like(a, infinity), like(a, 2.0), like(a, 3.0)); }},
      {"a * (b < 1 ? 1 : 0)",
       [](auto a, auto b) { return a * select(b < 1, like(a, 1.0), like(a, 0.0)); }},
  };
}

/// Equal, sign of zero included, unless a subnormal that WebGPU may flush is in play.
template <class T>
bool agrees(T actual, T expected, const GpuBackend& backend) {
  if (std::isnan(expected)) return std::isnan(actual);
  const bool may_flush = backend.device().kind() == DeviceKind::webgpu &&
                         abs(expected) <= std::numeric_limits<T>::min();
  return (actual == expected || (may_flush && actual == 0)) &&
         std::signbit(actual) == std::signbit(expected);
}

/// `a` and `b` fill whole groups.
template <class T>
void check(GpuBackend& backend, const char* name, const std::vector<Formula<T>>& formulas,
           const std::vector<T>& a, const std::vector<T>& b) {
  const auto write = [&](KernelBuilder& builder) {
    const Value index = global_index(builder);
    const Value first = builder.input(dtype_of<T>).load(index);
    const Value second = builder.input(dtype_of<T>).load(index);
    const gpu::Memory results = builder.output(dtype_of<T>);
    for (std::size_t f = 0; f < formulas.size(); ++f) {
      results.store((index * formulas.size()) + f, formulas[f].in_kernel(first, second));
    }
  };
  const BufferPtr results = zeroed_buffer<T>(backend, std::ssize(a) * std::ssize(formulas));
  backend.launch({.key = gpu::KernelKey::of(name, dtype_of<T>),
                  .write = write,
                  .groups = std::ssize(a) / gpu::max_group_size,
                  .bindings = {gpu::whole(*buffer_of(backend, a)),
                               gpu::whole(*buffer_of(backend, b)), gpu::whole(*results)}});
  const std::vector<T> actual = contents<T>(backend, *results);
  for (std::size_t f = 0; f < formulas.size(); ++f) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      const T expected = formulas[f].on_host(a[i], b[i]);
      const T result = actual[(i * formulas.size()) + f];
      if (agrees(result, expected, backend)) continue;
      ADD_FAILURE() << std::hexfloat << formulas[f].name << " in " << to_string(dtype_of<T>)
                    << " gives " << result << ", not " << expected << ", for " << a[i] << " and "
                    << b[i];
      break;
    }
  }
}

/// Every pair of sixteen values.
template <class T>
std::pair<std::vector<T>, std::vector<T>> special_pairs() {
  const std::array<double, 16> values = {0.0,
                                         -0.0,
                                         1,
                                         -1,
                                         3,
                                         6,
                                         49,
                                         0.1,
                                         -0.7,
                                         1.1,
                                         1e8,
                                         -1e17,
                                         std::numeric_limits<T>::max() / 5,
                                         infinity,
                                         -infinity,
                                         NAN};
  std::pair<std::vector<T>, std::vector<T>> pairs;
  for (const double a : values) {
    for (const double b : values) {
      pairs.first.push_back(static_cast<T>(a));
      pairs.second.push_back(static_cast<T>(b));
    }
  }
  return pairs;
}

template <class T>
void check_folding(GpuBackend& backend) {
  const auto [a, b] = special_pairs<T>();
  check(backend, "test_folding", foldable_formulas<T>(), a, b);
}

TEST(GpuArithmetic, NothingIsFoldedOrRearranged) {
  for_each_gpu([](GpuBackend& backend) {
    check_folding<float>(backend);
    if (backend.info().has_64_bit) check_folding<double>(backend);
  });
}

template <class T>
void check_division(GpuBackend& backend) {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 engine(1);  // NOLINT(bugprone-random-generator-seed): the same every run.
  std::uniform_real_distribution<double> significand(1, 1.999'999);
  std::uniform_int_distribution exponent(Limits::min_exponent - 1, Limits::max_exponent - 1);
  const auto draw = [&](int narrowing) {
    const double magnitude = std::ldexp(significand(engine), exponent(engine) / narrowing);
    return static_cast<T>(engine() % 4 == 0 ? -magnitude : magnitude);
  };
  auto [a, b] = special_pairs<T>();
  for (int i = 0; i < 1 << 16; ++i) {
    a.push_back(draw(i % 2 == 0 ? 1 : 16));
    b.push_back(draw(i % 2 == 0 ? 1 : 16));
  }
  for (int i = 1; i <= 1 << 12; ++i) {
    a.push_back(static_cast<T>(i * i));
    b.push_back(static_cast<T>(i));
  }
  check<T>(backend, "test_division",
           {{"a / b", [](auto a, auto b) { return a / b; }},
            {"sqrt(a)", [](auto a, auto) { return sqrt(a); }}},
           a, b);
}

TEST(GpuArithmetic, DivisionAndSquareRootAreCorrectlyRounded) {
  for_each_gpu([](GpuBackend& backend) {
    check_division<float>(backend);
    if (backend.info().has_64_bit) check_division<double>(backend);
  });
}

}  // namespace
}  // namespace tercet::test
