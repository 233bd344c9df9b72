// Regions, loops, indexed loads and checks, in fused programs on every device.
#include "backends/fused_support.hpp"

namespace tercet::test {
namespace {

using ir::Role;
using ir::Value;
using ir::Variable;
using Int = std::int32_t;

constexpr std::int64_t count = 5003;

/// Runs `write` on the numbers below `count`, and compares it with `expected`.
void check_function(const std::function<Value(ir::Builder&, Value)>& write,
                    const std::function<Int(Int)>& expected) {
  on_each_backend<Int>([&](Backend& backend) {
    Fused fused(backend, {count});
    const Value x = fused.input(tabulate<Int>(count, std::identity()), fused.points());
    const int output = fused.output<Int>(write(fused.builder(), x), fused.points());
    fused.run();
    EXPECT_TRUE(same_values(fused.result<Int>(output), tabulate<Int>(count, expected)));
  });
}

TEST(Control, NestedRegionsAssignOnlyWhereAllConditionsHold) {
  // The first condition holds in all lanes of some tiles, in none of others, and in part of one.
  check_function(
      [](ir::Builder& builder, Value x) {
        const Variable result(x.constant(-1));
        const Variable seen(x < 0);
        builder.when(x > 2500, [&] {
          result.set(x * 2);
          builder.when((x & 3) == 0, [&] { seen.set(x > 0); });
          builder.when(x < 0, [&] { result.set(x.constant(7)); });
        });
        return select(seen.get(), -result.get(), result.get());
      },
      [](Int x) { return x > 2500 ? x * (x % 4 == 0 ? -2 : 2) : -1; });
}

TEST(Control, AReadKeepsItsValueAfterAnAssignment) {
  check_function(
      [](ir::Builder& /*builder*/, Value x) {
        const Variable cell(x);
        const Value before = cell.get();
        cell.set(before * 3);
        return (cell.get() - before) + x;
      },
      [](Int x) { return 3 * x; });
}

TEST(Control, EachLaneLeavesALoopOnItsOwn) {
  static constexpr int limit = 100;
  check_function(
      [](ir::Builder& builder, Value x) {
        const Variable term(x);
        const Variable steps(x.constant(0));
        builder.repeat(
            limit, [&] { return term.get() > 1; },
            [&] {
              const Value now = term.get();
              term.set(now >> 1);
              builder.when((now & 1) == 1, [&] { term.set((now * 3) + 1); });
              steps.set(steps.get() + 1);
            });
        return steps.get();
      },
      [](Int x) {
        Int steps = 0;
        for (; x > 1 && steps < limit; ++steps) x = x % 2 == 1 ? (3 * x) + 1 : x / 2;
        return steps;
      });
}

TEST(Control, NestedLoopsSeeValuesFromOutsideInEveryTurn) {
  check_function(
      [](ir::Builder& builder, Value x) {
        const Variable total(x.constant(0));
        const Value weight = x + 11;
        builder.for_range(x.constant(0), x & 7, x.constant(1), [&](Value i) {
          const Value scaled = i * weight;
          builder.for_range(i, x.constant(5), x.constant(2),
                            [&](Value j) { total.set(total.get() + (scaled ^ j)); });
        });
        return total.get();
      },
      [](Int x) {
        Int total = 0;
        for (Int i = 0; i < x % 8; ++i) {
          for (Int j = i; j < 5; j += 2) total += (i * (x + 11)) ^ j;
        }
        return total;
      });
}

/// Reads `[rows, columns]` elements of a table of `[rows, 40]`; absurd indices are masked.
template <class T, class Index>
void check_gather(std::int64_t rows, std::int64_t columns, bool masks) {
  Sampler sampler;
  const std::vector<T> table = sampler.whole<T>(rows * 40, -100, 100);
  std::vector<Index> indices = sampler.whole<Index>(rows * columns, masks ? -9 : 0, 39);
  for (Index& index : indices) index = index < 0 ? std::numeric_limits<Index>::min() / 4 : index;
  on_each_backend<T, Index>([&](Backend& backend) {
    Fused fused(backend, {rows, columns});
    const Value index = fused.input(indices, fused.points());
    const int source = fused.operand(Role::indexed, table, {.strides = {40, 0}}, {.high = 39});
    const int output = fused.operand(Role::output, std::vector<T>(rows * columns), fused.points());
    for (int part = 0; part < parts_of<T>; ++part) {
      fused.store(output, fused.load_at(source, index, index >= 0, part), part);
    }
    fused.run();
    const auto element = [&](std::int64_t i) {
      return indices[i] < 0 ? T(0) : table[(i / columns * 40) + indices[i]];
    };
    EXPECT_TRUE(same_values(fused.memory<T>(output), tabulate<T>(rows * columns, element)));
  });
}

TEST(IndexedLoads, GiveTheElementOrZero) {
  for (const bool masks : {false, true}) {
    check_gather<float, std::int64_t>(3, 1111, masks);
    check_gather<float, Int>(501, 7, masks);
    check_gather<std::int8_t, Int>(3, 1111, masks);
    check_gather<std::uint16_t, Int>(501, 7, masks);
    check_gather<double, Int>(3, 1111, masks);
    check_gather<Complex64, Int>(3, 1111, masks);
  }
}

template <class T>
void check_taking_rows(std::int64_t width) {
  constexpr std::int64_t rows = 70;
  Sampler sampler;
  const std::vector<T> table = sampler.whole<T>(9 * width, -100, 100);
  const std::vector<Int> taken = sampler.whole<Int>(rows, 0, 8);
  on_each_backend<T>([&](Backend& backend) {
    Fused fused(backend, {rows, width});
    const Value row = fused.input(taken, {.strides = {1, 0}});
    const int source =
        fused.operand(Role::indexed, table, {.strides = {0, 1}}, {.high = 8 * width});
    const int output = fused.operand(Role::output, std::vector<T>(rows * width), fused.points());
    for (int part = 0; part < parts_of<T>; ++part) {
      fused.store(output, fused.load_at(source, row * width, row >= 0, part), part);
    }
    fused.run();
    const auto element = [&](std::int64_t i) {
      return table[(taken[i / width] * width) + (i % width)];
    };
    EXPECT_TRUE(same_values(fused.memory<T>(output), tabulate<T>(rows * width, element))) << width;
  });
}

TEST(IndexedLoads, TakeWholeRowsOfAnyWidth) {
  for (const std::int64_t width : {3, 16, 50, 3000}) {
    check_taking_rows<float>(width);
    check_taking_rows<std::int16_t>(width);
    check_taking_rows<Complex64>(width);
  }
}

TEST(IndexedLoads, NeverTouchMaskedPositionsOutsideTheBuffer) {
  // A pad, whose margins lie far before and after the source.
  for (const std::int64_t width : {5, 700}) {
    constexpr std::int64_t margin = 40;
    const std::int64_t wide = width + (2 * margin);
    const std::vector<Int> source = tabulate<Int>(9 * width, [](std::int64_t i) { return i + 1; });
    on_each_backend<Int>([&](Backend& backend) {
      Fused fused(backend, {9 + (2 * margin), wide});
      const Value row = fused.position({.strides = {1, 0}, .offset = -margin});
      const Value column = fused.position({.strides = {0, 1}, .offset = -margin});
      const int operand = fused.operand(Role::indexed, source,
                                        {.strides = {width, 1}, .offset = -margin * (width + 1)});
      const Value inside = (row >= 0) & (row < 9) & (column >= 0) & (column < width);
      const int output =
          fused.output<Int>(fused.load_at(operand, row.constant(0), inside), fused.points());
      fused.run();
      const auto element = [&](std::int64_t i) {
        const std::int64_t r = (i / wide) - margin;
        const std::int64_t c = (i % wide) - margin;
        return r >= 0 && r < 9 && c >= 0 && c < width ? source[(r * width) + c] : 0;
      };
      EXPECT_TRUE(
          same_values(fused.result<Int>(output), tabulate<Int>(fused.points().size(), element)));
    });
  }
}

template <class Index>
void check_reports(Index bad) {
  on_each_backend<Index>([&](Backend& backend) {
    for (const std::int64_t place : {std::int64_t{0}, count - 1, count}) {
      // The last element lies past the domain, where a tile has lanes that do not count.
      std::vector<Index> indices(count + 100, 1);
      indices[place] = bad;
      Fused fused(backend, {count});
      const Value index = fused.input(indices, fused.points());
      fused.check(0, index < 5, index);
      fused.check(1, index > 0, index);
      fused.output<Index>(index, fused.points());
      const Status status = fused.run();
      EXPECT_EQ(status.failed_check, place < count ? 2 : 0);
      EXPECT_EQ(status.index, place < count ? bad : 0);
    }
  });
}

TEST(Checks, ReportTheIndexOfAPointOfTheDomain) {
  check_reports<Int>(-7);
  check_reports<std::int64_t>(-(std::int64_t{1} << 40));
}

TEST(Positions, PassTheRangeOf32Bits) {
  constexpr std::int64_t stride = (std::int64_t{1} << 33) + 5;
  on_each_backend<std::int64_t>([&](Backend& backend) {
    Fused fused(backend, {70, 9});
    const Layout layout{.shape = {70, 9}, .strides = {-stride, 3}, .offset = 4};
    const int output = fused.output<std::int64_t>(fused.position(layout, int64), fused.points());
    fused.run();
    EXPECT_TRUE(same_values(fused.result<std::int64_t>(output), positions_of(layout)));
  });
}

TEST(InPlace, BothPartsAreReadBeforeEitherIsWritten) {
  const std::vector<Complex64> values = Sampler().whole<Complex64>(count, -99, 99);
  on_each_backend<Complex64>([&](Backend& backend) {
    Fused fused(backend, {count});
    const int input = fused.operand(Role::input, values, fused.points());
    const int output = fused.overwriting(input);
    const Value real = fused.load(input, 0);
    fused.store(output, fused.load(input, 1), 0);
    fused.store(output, real + real, 1);
    fused.run();
    const auto turned = [&](std::int64_t i) {
      return Complex64(values[i].imag(), 2 * values[i].real());
    };
    EXPECT_TRUE(same_values(fused.memory<Complex64>(output), tabulate<Complex64>(count, turned)));
  });
}

TEST(InPlace, ACheckReportsTheOldValue) {
  on_each_backend<Int>([&](Backend& backend) {
    Fused fused(backend, {count});
    const int input =
        fused.operand(Role::input, tabulate<Int>(count, std::identity()), fused.points());
    const Value x = fused.load(input);
    fused.store(fused.overwriting(input), x + 10'000);
    fused.check(0, x != 77, x);
    EXPECT_EQ(fused.run().index, 77);
    EXPECT_EQ(fused.memory<Int>(input).back(), count + 9999);
  });
}

}  // namespace
}  // namespace tercet::test
