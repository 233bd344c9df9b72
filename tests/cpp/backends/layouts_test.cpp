// Maps and reductions over random domains and strides, on every device, against plain loops.
#include <numeric>

#include "backends/fused_support.hpp"

namespace tercet::test {
namespace {

using ir::Combine;
using ir::Role;
using ir::Value;
using Int = std::int32_t;

/// Random domains, and layouts over them.
class Shapes : public Sampler {
 public:
  /// Short and long axes, with at most `points` in all.
  Shape extents(int least_rank, std::int64_t points) {
    constexpr std::array lengths = {2, 2, 3, 4, 5, 8, 16, 17, 33, 64, 100, 256, 515, 2048, 4099};
    const std::int64_t rank = integer(least_rank, integer(0, 9) == 0 ? 11 : 4);
    Shape shape;
    while (shape.size() < rank) {
      const std::int64_t room = points / shape.product() >> (rank - shape.size() - 1);
      const std::int64_t length = lengths[integer(0, std::ssize(lengths) - 1)];
      shape.insert(static_cast<int>(integer(0, shape.size())), std::clamp(room, 2L, length));
    }
    return shape;
  }

  /// Contiguous, or permuted, stepped and reversed at random; also broadcast, if `repeats`.
  Layout layout(const Shape& shape, bool repeats) {
    Layout result = Layout::contiguous(shape);
    if (integer(0, 3) == 0) return result;
    std::vector<int> axes(shape.size());
    std::iota(axes.rbegin(), axes.rend(), 0);
    if (integer(0, 1) == 0) std::swap(axes[0], axes[integer(0, shape.size() - 1)]);
    std::int64_t stride = integer(0, 3) == 0 ? integer(2, 3) : 1;
    for (const int axis : axes) {
      const bool is_broadcast = repeats && integer(0, 3) == 0;
      result.strides[axis] = is_broadcast ? 0 : stride * (integer(0, 4) == 0 ? -1 : 1);
      if (!is_broadcast) stride = (stride * shape[axis]) + (integer(0, 4) == 0 ? 1 : 0);
    }
    result.offset = integer(0, 3) - result.reach().low;
    return result;
  }
};

/// Each new geometry costs a GPU a compilation.
int trials(const Backend& backend, int on_cpu) {
  return backend.device().kind() == DeviceKind::cpu ? on_cpu : on_cpu / 20;
}

std::string describe(const Layout& layout) {
  return " " + to_string(layout.shape) + " by " + to_string(layout.strides);
}

/// Random memory under a layout, and its elements in row-major order.
template <class T>
struct Strided {
  Strided(Shapes& shapes, const Layout& over)
      : layout(over), memory(shapes.whole<T>(layout.reach().high + 1, -9, 9)) {
    for (const std::int64_t position : positions_of(layout)) elements.push_back(memory[position]);
  }

  Layout layout;
  std::vector<T> memory;
  std::vector<T> elements;
};

/// What `Fused::output` holds once `elements` have been stored through `layout`.
template <class T>
std::vector<T> stored(const std::vector<T>& elements, const Layout& layout) {
  std::vector<T> memory(layout.reach().high + 2, T(Fused::untouched));
  const std::vector<std::int64_t> positions = positions_of(layout);
  for (std::size_t i = 0; i < elements.size(); ++i) memory[positions[i]] = elements[i];
  return memory;
}

template <class T>
void check_map(Backend& backend, Shapes& shapes) {
  const Shape extents = shapes.extents(1, 20'000);
  const Strided<T> a(shapes, shapes.layout(extents, true));
  const Strided<T> b(shapes, shapes.layout(extents, true));
  const Layout out = shapes.layout(extents, false);
  SCOPED_TRACE(describe(a.layout) + describe(b.layout) + describe(out));

  Fused fused(backend, extents);
  const int first = fused.operand(Role::input, a.memory, a.layout);
  const int second = fused.operand(Role::input, b.memory, b.layout);
  const int output = fused.operand(Role::output, stored<T>({}, out), out);
  for (int part = 0; part < parts_of<T>; ++part) {
    fused.store(output, fused.load(first, part) + fused.load(second, part), part);
  }
  fused.run();
  const auto sum = [&](std::int64_t i) { return a.elements[i] + b.elements[i]; };
  EXPECT_TRUE(same_values(fused.memory<T>(output), stored(tabulate<T>(out.size(), sum), out)));
}

template <class T>
void check_maps() {
  on_each_backend<T>([](Backend& backend) {
    Shapes shapes;
    for (int trial = trials(backend, 100); trial > 0; --trial) check_map<T>(backend, shapes);
  });
}

TEST(Layouts, MapsTakeAnyStridesOfEveryWidth) {
  check_maps<std::int8_t>();
  check_maps<std::uint16_t>();
  check_maps<float>();
  check_maps<std::int64_t>();
  check_maps<Complex64>();
  check_maps<Complex128>();
}

template <class T>
void check_extension() {
  const std::vector<T> values = Sampler().whole<T>(999, INT16_MIN, INT16_MAX);
  on_each_backend<T>([&](Backend& backend) {
    Fused fused(backend, {999});
    const Value wide = convert(fused.input(values, fused.points()), ir::Type::i32);
    const int output = fused.output<Int>(wide, fused.points());
    fused.run();
    EXPECT_TRUE(same_values(fused.result<Int>(output), {values.begin(), values.end()}));
  });
}

TEST(Layouts, NarrowIntegersAreExtendedByTheirOwnSign) {
  check_extension<std::int8_t>();
  check_extension<std::uint8_t>();
  check_extension<std::int16_t>();
  check_extension<std::uint16_t>();
}

template <class T>
std::vector<T> reduce_rows(Combine how, const std::vector<T>& elements, std::int64_t length) {
  return tabulate<T>(std::ssize(elements) / length, [&](std::int64_t row) {
    const auto first = elements.begin() + (row * length);
    return std::accumulate(first + 1, first + length, *first,
                           [&](T a, T b) { return combined(how, a, b); });
  });
}

/// Two reductions, a value for each row, and an output at every point.
template <class T>
void check_reduction(Backend& backend, Shapes& shapes, std::int64_t points) {
  const Shape extents = shapes.extents(2, points);
  const auto outer_rank = static_cast<int>(shapes.integer(1, extents.size() - 1));
  const std::int64_t length = extents.slice(outer_rank, extents.size()).product();
  Fused fused(backend, extents, outer_rank);
  const Strided<T> a(shapes, shapes.layout(extents, true));
  const Strided<T> shift(shapes, fused.rows());
  const Combine extreme = shapes.integer(0, 1) == 0 ? Combine::min : Combine::max;
  const bool copies = shapes.integer(0, 2) == 0;
  SCOPED_TRACE(describe(a.layout) + " from axis " + std::to_string(outer_rank));

  const Value offset = fused.input(shift.memory, shift.layout);
  const Value x = fused.input(a.memory, a.layout) + offset;
  const int sums = fused.output<T>(fused.reduce(Combine::sum, x) - offset, fused.rows());
  const int extremes = fused.output<T>(fused.reduce(extreme, x), fused.rows());
  const int copy = copies ? fused.output<T>(x, fused.points()) : -1;
  fused.run();

  const auto terms = tabulate<T>(extents.product(),
                                 [&](std::int64_t i) { return a.elements[i] + shift.elements[i]; });
  std::vector<T> expected = reduce_rows(Combine::sum, terms, length);
  std::ranges::transform(expected, shift.memory, expected.begin(), std::minus());
  EXPECT_TRUE(same_values(fused.result<T>(sums), expected));
  EXPECT_TRUE(same_values(fused.result<T>(extremes), reduce_rows(extreme, terms, length)));
  if (copies) {
    EXPECT_TRUE(same_values(fused.result<T>(copy), terms));
  }
}

template <class T>
void check_reductions() {
  on_each_backend<T>([](Backend& backend) {
    Shapes shapes;
    for (int trial = trials(backend, 100); trial > 0; --trial) {
      check_reduction<T>(backend, shapes, trial % 10 == 1 ? 400'000 : 20'000);
    }
  });
}

TEST(Layouts, ReductionsTakeAnyStrides) {
  check_reductions<float>();
  check_reductions<std::int64_t>();
  check_reductions<std::uint32_t>();
}

/// Three stages, which pass on numbers and booleans of both levels, also into a region.
void check_stages(Backend& backend, Shapes& shapes) {
  const Shape extents = shapes.extents(2, 20'000);
  const auto outer_rank = static_cast<int>(shapes.integer(1, extents.size() - 1));
  const std::int64_t length = extents.slice(outer_rank, extents.size()).product();
  if (length > backend.capabilities().max_staged_row) return;
  const Strided<Int> a(shapes, shapes.layout(extents, true));
  SCOPED_TRACE(describe(a.layout) + " from axis " + std::to_string(outer_rank));

  Fused fused(backend, extents, outer_rank);
  const Value x = fused.input(a.memory, a.layout);
  const Value is_odd = (x & 1) == 1;
  const Value top = fused.reduce(Combine::max, x);
  const Value gap = top - x;
  const Value total = fused.reduce(Combine::sum, gap);
  const ir::Variable result(select((total & 1) == 1, gap, x));
  fused.builder().when(is_odd, [&] { result.set(gap + total); });
  const int output = fused.output<Int>(result.get(), fused.points());
  fused.run();

  const std::vector<Int> tops = reduce_rows(Combine::max, a.elements, length);
  const auto gaps = tabulate<Int>(extents.product(),
                                  [&](std::int64_t i) { return tops[i / length] - a.elements[i]; });
  const std::vector<Int> totals = reduce_rows(Combine::sum, gaps, length);
  const auto element = [&](std::int64_t i) {
    if (a.elements[i] % 2 != 0) return gaps[i] + totals[i / length];
    return totals[i / length] % 2 == 1 ? gaps[i] : a.elements[i];
  };
  EXPECT_TRUE(same_values(fused.result<Int>(output), tabulate<Int>(extents.product(), element)));
}

TEST(Layouts, StagedProgramsTakeAnyStrides) {
  on_each_backend<Int>([](Backend& backend) {
    Shapes shapes;
    for (int trial = trials(backend, 200); trial > 0; --trial) check_stages(backend, shapes);
  });
}

/// `[rows, length]`, with the rows contiguous or with the columns.
std::array<Layout, 2> both_orders(std::int64_t rows, std::int64_t length) {
  return {Layout{.shape = {rows, length}, .strides = {length, 1}},
          Layout{.shape = {rows, length}, .strides = {1, rows}}};
}

std::vector<float> reduced(Backend& backend, Combine how, const std::vector<float>& memory,
                           const Layout& layout) {
  Fused fused(backend, layout.shape, 1);
  const int output =
      fused.output<float>(fused.reduce(how, fused.input(memory, layout)), fused.rows());
  fused.run();
  return fused.result<float>(output);
}

TEST(Reductions, LongSumsStayAccurateAlongEitherAxis) {
  constexpr std::int64_t length = 2'000'003;
  const std::vector<float> tenths(3 * length, 0.1F);
  on_each_backend<float>([&](Backend& backend) {
    for (const Layout& layout : both_orders(3, length)) {
      EXPECT_TRUE(close_to(reduced(backend, Combine::sum, tenths, layout),
                           std::vector<double>(3, double{0.1F} * length), 2e-6));
    }
  });
}

TEST(Reductions, ANanAnywhereWinsAndProductsMultiply) {
  constexpr std::int64_t length = 131;
  on_each_backend<float>([&](Backend& backend) {
    for (const Layout& layout : both_orders(length + 1, length)) {
      std::vector<float> memory = Sampler().factors<float>(layout.size());
      for (std::int64_t i = 0; i < length; ++i)
        memory[i * (layout.strides[0] + layout.strides[1])] = NAN;
      std::vector<float> elements;
      for (const std::int64_t at : positions_of(layout)) elements.push_back(memory[at]);
      for (const Combine how : {Combine::min, Combine::max, Combine::prod}) {
        EXPECT_TRUE(
            same_values(reduced(backend, how, memory, layout), reduce_rows(how, elements, length)));
      }
    }
  });
}

}  // namespace
}  // namespace tercet::test
