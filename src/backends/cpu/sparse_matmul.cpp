// The product of a sparse and a dense matrix.
//
// Rows and entries are cut into equal shares of work, also in the middle of a row. A share writes
// the rows that end in it, and what it has of an unfinished row is added to that row afterwards.
#include <algorithm>
#include <array>
#include <vector>

#include "backends/cpu/memory.hpp"
#include "backends/cpu/merge_path.hpp"
#include "backends/cpu/primitives.hpp"
#include "backends/cpu/simd.hpp"
#include "core/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/sparse_matmul.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::cpu::HWY_NAMESPACE {
namespace {

/// A longer sum is split in halves.
constexpr std::int64_t longest_plain_sum = 128;

template <class T, class Index>
class Multiplier {
 public:
  explicit Multiplier(const SparseMatmul& request)
      : indptr_(request.pattern.indptr.data<Index>()),
        indices_(request.pattern.indices.data<Index>()),
        values_(request.values.data<T>()),
        dense_(request.dense.data<T>()),
        result_(request.result.data<T>()),
        columns_(request.result.length(1)) {}

  /// Writes `rows`, of which the first is taken from entry `entries.first`, and the part of the
  /// next row up to `entries.last` to `rest`.
  void multiply(Range rows, Range entries, T* rest) const {
    std::int64_t entry = entries.first;
    for (std::int64_t row = rows.first; row < rows.last; entry = indptr_[row]) {
      const std::int64_t done = multiply_short_rows({row, rows.last}, entry);
      if (done == 0) multiply_row({entry, indptr_[row + 1]}, result_ + (row * columns_));
      row += std::max<std::int64_t>(done, 1);
    }
    multiply_row({entry, entries.last}, rest);
  }

 private:
  static constexpr bool is_real = std::is_arithmetic_v<T>;

  /// For a single column: does as many of `rows` as fit a buffer, and gives their number. The
  /// products come first and then each row's masked sum, so that no branch depends on a short row.
  [[nodiscard]] std::int64_t multiply_short_rows(Range rows, std::int64_t first) const {
    if constexpr (is_real) {
      if (columns_ > 1) return 0;
      constexpr std::int64_t capacity = 256 * width<T>;
      const std::int64_t end =
          first_failing(rows.first, std::min(rows.last, rows.first + capacity),
                        [&](std::int64_t row) { return indptr_[row + 1] - first <= capacity; });
      if (end == rows.first) return 0;

      const Tag<T> d;
      std::array<T, capacity + width<T>> products;
      const std::int64_t count = indptr_[end] - first;
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count; ++i) {
        products[i] = values_[first + i] * dense_[indices_[first + i]];
      }
      hn::StoreU(hn::Zero(d), d, &products[count]);
      for (std::int64_t row = rows.first, i = 0; row < end; ++row) {
        const std::int64_t last = indptr_[row + 1] - first;
        auto sum = hn::Zero(d);
        for (; last - i > width<T>; i += width<T>) sum = hn::Add(sum, hn::LoadU(d, &products[i]));
        const auto tail = hn::IfThenElseZero(hn::FirstN(d, last - i), hn::LoadU(d, &products[i]));
        result_[row] = hn::ReduceSum(d, hn::Add(sum, tail));
        i = last;
      }
      return end - rows.first;
    }
    return 0;
  }

  void multiply_row(Range entries, T* out) const {
    if constexpr (is_real) {
      if (columns_ > 1) {
        for (std::int64_t column = 0; column < columns_; column += width<T>) {
          const auto lanes = static_cast<int>(std::min<std::int64_t>(width<T>, columns_ - column));
          store_some(sum_strip(entries, column, lanes), out + column, lanes);
        }
        return;
      }
    }
    for (std::int64_t column = 0; column < columns_; ++column) {
      out[column] = sum_column(entries, column);
    }
  }

  [[nodiscard]] T sum_column(Range entries, std::int64_t column) const {
    if (entries.size() > longest_plain_sum) {
      const std::int64_t middle = entries.first + (entries.size() / 2);
      return sum_column({entries.first, middle}, column) +
             sum_column({middle, entries.last}, column);
    }
    T sum{};
    for (std::int64_t entry = entries.first; entry < entries.last; ++entry) {
      sum += times(values_[entry], dense_[(indices_[entry] * columns_) + column]);
    }
    return sum;
  }

  template <class Real = T>
  [[nodiscard]] Vector<Real> sum_strip(Range entries, std::int64_t column, int lanes) const {
    if (entries.size() > longest_plain_sum) {
      const std::int64_t middle = entries.first + (entries.size() / 2);
      return hn::Add(sum_strip({entries.first, middle}, column, lanes),
                     sum_strip({middle, entries.last}, column, lanes));
    }
    auto sum = hn::Zero(Tag<T>());
    for (std::int64_t entry = entries.first; entry < entries.last; ++entry) {
      const auto strip = load_some(dense_ + (indices_[entry] * columns_) + column, lanes);
      sum = hn::MulAdd(hn::Set(Tag<T>(), values_[entry]), strip, sum);
    }
    return sum;
  }

  const Index* indptr_;
  const Index* indices_;
  const T* values_;
  const T* dense_;
  T* result_;
  std::int64_t columns_;
};

void multiply_share(const SparseMatmul& request, Range rows, Range entries, void* rest) {
  with_arithmetic_type(request.values.dtype, [&]<class T>(T /*type*/) {
    with_index_type(request.pattern.indptr.dtype, [&]<class Index>(Index /*type*/) {
      Multiplier<T, Index>(request).multiply(rows, entries, static_cast<T*>(rest));
    });
  });
}

}  // namespace
}  // namespace tercet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::cpu {

void sparse_matmul(const SparseMatmul& request) {
  const std::int64_t rows = request.result.length(0);
  const std::int64_t columns = request.result.length(1);
  const std::int64_t row_bytes = columns * itemsize(request.result.dtype);
  const std::int64_t work = rows + request.values.size();
  // Each share has a dense row of its own, so it should have many entries.
  constexpr std::int64_t least_share = 16;
  const std::int64_t tasks = fixed_task_count(work / least_share, least_share * (32 + row_bytes));

  std::vector<std::int64_t> first_rows(tasks + 1, rows);
  with_index_type(request.pattern.indptr.dtype, [&]<class Index>(Index /*type*/) {
    const Index* indptr = request.pattern.indptr.data<Index>();
    for (std::int64_t task = 0; task < tasks; ++task) {
      const std::int64_t before = share(work, tasks, task).first;
      first_rows[task] =
          first_failing(0, rows, [&](std::int64_t row) { return row + indptr[row + 1] < before; });
    }
  });

  const Scratch rests(tasks * row_bytes);
  run_tasks(tasks, [&](std::int64_t task) {
    const Range mine = share(work, tasks, task);
    const Range own_rows{.first = first_rows[task], .last = first_rows[task + 1]};
    TERCET_DISPATCH(multiply_share)(request, own_rows,
                                    {mine.first - own_rows.first, mine.last - own_rows.last},
                                    rests.data() + (task * row_bytes));
  });
  with_arithmetic_type(request.result.dtype, [&]<class T>(T /*type*/) {
    for (std::int64_t task = 0; task + 1 < tasks; ++task) {
      T* row = request.result.data<T>() + (first_rows[task + 1] * columns);
      std::transform(row, row + columns, rests.data<T>() + (task * columns), row, std::plus());
    }
  });
}

}  // namespace tercet::cpu
#endif
