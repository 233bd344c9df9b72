// The real elementary functions against the C library in a higher precision.
#include "tercet/elementwise.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "support/devices.hpp"
#include "tercet/creation.hpp"
#include "tercet/special.hpp"

namespace tercet {
namespace {

using Exact = long double;

constexpr double promised_ulp = 4;
constexpr double wrong = std::numeric_limits<double>::infinity();

struct UnaryCase {
  const char* name;
  Tensor (*function)(const Tensor&);
  Exact (*exact)(Exact);
};

const UnaryCase unary_cases[] = {
    {"sqrt", sqrt, sqrtl},
    {"exp", exp, expl},
    {"expm1", expm1, expm1l},
    {"log", log, logl},
    {"log2", log2, log2l},
    {"log10", log10, log10l},
    {"log1p", log1p, log1pl},
    {"sin", sin, sinl},
    {"cos", cos, cosl},
    {"tan", tan, tanl},
    {"asin", asin, asinl},
    {"acos", acos, acosl},
    {"atan", atan, atanl},
    {"sinh", sinh, sinhl},
    {"cosh", cosh, coshl},
    {"tanh", tanh, tanhl},
    {"asinh", asinh, asinhl},
    {"acosh", acosh, acoshl},
    {"atanh", atanh, atanhl},
    {"erf", special::erf, erfl},
    {"cbrt", cbrt, cbrtl},
    {"exp2", exp2, exp2l},
    {"rsqrt", rsqrt, [](Exact x) { return 1 / sqrtl(x); }},
};

struct BinaryCase {
  const char* name;
  Tensor (*function)(const Operand&, const Operand&);
  Exact (*exact)(Exact, Exact);
};

const BinaryCase binary_cases[] = {
    {"divide", divide, [](Exact a, Exact b) { return a / b; }},
    {"pow", pow, powl},
    {"hypot", hypot, hypotl},
    {"atan2", atan2, atan2l},
};

/// The values at which the standard has special cases, the ends of the range, and the floats of
/// each format that are nearest to a multiple of pi / 2.
template <class T>
std::vector<T> landmarks() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {0,
                           0.5,
                           1,
                           2,
                           2.5,
                           3,
                           Limits::denorm_min(),
                           Limits::min(),
                           Limits::max(),
                           Limits::infinity(),
                           Limits::quiet_NaN()};
  values.push_back(static_cast<T>(sizeof(T) == 4 ? 0x1.f37c8ap95 : 0x1.6ac5b262ca1ffp849));
  for (const T value : std::vector(values)) values.push_back(-value);
  return values;
}

/// Arguments from the whole range, and many more from where the functions are hardest.
template <class T>
std::vector<T> samples(int rounds, unsigned seed) {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 engine(seed);
  const auto uniform = [&](Exact low, Exact high) {
    return std::uniform_real_distribution(low, high)(engine);
  };
  std::vector<T> values;
  for (int round = 0; round < rounds; ++round) {
    const Exact tiny = std::exp2(-uniform(0, Limits::digits));
    const std::array sizes = {
        std::exp2(uniform(Limits::min_exponent - Limits::digits, Limits::max_exponent)),
        std::exp2(uniform(-30, 30)),
        uniform(0, 1.2),
        uniform(0, 7),
        uniform(0, 1.2 * std::log(Limits::max())),
        1 + tiny,
        1 - tiny,
        std::floor(std::exp2(uniform(0, 26))) * std::numbers::pi_v<Exact> / 2,
    };
    for (const Exact size : sizes) values.push_back(static_cast<T>(engine() % 2 ? size : -size));
  }
  std::ranges::shuffle(values, engine);
  return values;
}

/// Special values have to be matched exactly, zeros with their signs.
template <class T>
double ulp_error(T actual, Exact exact) {
  using Limits = std::numeric_limits<T>;
  const T nearest = static_cast<T>(exact);
  if (std::isnan(exact)) return std::isnan(actual) ? 0 : wrong;
  if (std::isnan(actual) || std::signbit(actual) != std::signbit(exact)) return wrong;
  if (exact == 0 || std::isinf(nearest)) return actual == nearest ? 0 : wrong;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent));
}

/// Checks one function, and records its worst error as a property of the test.
template <class T, class Reference>
void expect_accurate(const char* name, const Tensor& result, const std::vector<T>& first,
                     const std::vector<T>& second, const Reference& reference) {
  const bool may_flush = result.device().kind() == DeviceKind::webgpu;
  const auto is_tiny = [](Exact v) {
    return v != 0 && std::abs(v) < std::numeric_limits<T>::min();
  };
  const std::vector<T> actual = result.to_vector<T>();
  std::vector<double> errors(actual.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Exact exact = reference(first[i], second[i]);
    const bool is_flushed =
        is_tiny(first[i]) || is_tiny(second[i]) || (is_tiny(exact) && actual[i] == 0);
    if (!may_flush || !is_flushed) errors[i] = ulp_error(actual[i], exact);
  }
  const auto worst = static_cast<std::size_t>(std::ranges::max_element(errors) - errors.begin());
  const std::string label = name + (" on " + to_string(result.device()));
  testing::Test::RecordProperty(label, std::to_string(errors[worst]));
  EXPECT_LE(errors[worst], promised_ulp) << label << " of " << std::hexfloat << first[worst] << ", "
                                         << second[worst] << " gave " << actual[worst];
}

template <class T>
class Elementary : public testing::Test {
 protected:
  static std::vector<Device> capable_devices() {
    std::vector<Device> capable = test::test_devices();
    std::erase_if(capable,
                  [](Device device) { return sizeof(T) == 8 && !device_info(device).has_64_bit; });
    return capable;
  }
};
using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Elementary, FloatTypes);

TYPED_TEST(Elementary, UnaryFunctionsAreAccurateOverTheWholeRange) {
  std::vector<TypeParam> values = samples<TypeParam>(4001, 1);
  for (const TypeParam value : landmarks<TypeParam>()) values.push_back(value);
  for (const Device device : this->capable_devices()) {
    const Tensor x = asarray(values, {.device = device});
    for (const UnaryCase& row : unary_cases) {
      expect_accurate(row.name, row.function(x), values, values,
                      [&](Exact a, Exact /*same*/) { return row.exact(a); });
    }
  }
}

TYPED_TEST(Elementary, BinaryFunctionsAreAccurateOverTheWholeRange) {
  using T = TypeParam;
  std::vector<T> first = samples<T>(4001, 2);
  std::vector<T> second = samples<T>(4001, 3);
  // Powers that land anywhere in the range, however near to 1 their bases are.
  for (std::size_t i = 0; i < first.size(); i += 4) {
    first[i] = std::abs(first[i]);
    second[i] = 1.2F * std::log(std::numeric_limits<T>::max()) * std::sin(static_cast<T>(i)) /
                std::log(first[i]);
  }
  for (const T a : landmarks<T>()) {
    for (const T b : landmarks<T>()) {
      first.push_back(a);
      second.push_back(b);
    }
  }
  for (const Device device : this->capable_devices()) {
    const Tensor x1 = asarray(first, {.device = device});
    const Tensor x2 = asarray(second, {.device = device});
    for (const BinaryCase& row : binary_cases) {
      expect_accurate(row.name, row.function(x1, x2), first, second, row.exact);
    }
  }
}

TYPED_TEST(Elementary, WholePowersAndTheirLogarithmsAreExact) {
  using T = TypeParam;
  const T end = std::ldexp(T{1}, std::numeric_limits<T>::digits);
  for (const Device device : this->capable_devices()) {
    const auto tensor = [&](const std::vector<T>& values) {
      return asarray(values, {.device = device});
    };
    for (int base = 2; base < 100; ++base) {
      SCOPED_TRACE(std::to_string(base) + " on " + to_string(device));
      std::vector<T> exponents = {0};
      std::vector<T> powers = {1};
      while (powers.back() * static_cast<T>(base) < end) {
        exponents.push_back(exponents.back() + 1);
        powers.push_back(powers.back() * static_cast<T>(base));
      }
      EXPECT_EQ(pow(base, tensor(exponents)).template to_vector<T>(), powers);
      if (base != 2 && base != 10) continue;
      const Tensor logarithms = base == 2 ? log2(tensor(powers)) : log10(tensor(powers));
      EXPECT_EQ(logarithms.to_vector<T>(), exponents);
    }
  }
}

TYPED_TEST(Elementary, LimitsAreReachedExactly) {
  using T = TypeParam;
  const std::vector<T> ones = {1, 1};
  for (const Device device : this->capable_devices()) {
    const Tensor zeros = asarray<T>({0.0, -0.0}, {.device = device});
    const Tensor large = asarray<T>({30, std::numeric_limits<T>::infinity()}, {.device = device});
    for (const Tensor& result :
         {exp(zeros), cos(zeros), cosh(zeros), tanh(large), special::erf(large)}) {
      EXPECT_EQ(result.to_vector<T>(), ones) << to_string(device);
    }
  }
}

}  // namespace
}  // namespace tercet
