// The union or the intersection of two sparse patterns.
//
// Rows and entries are cut into equal shares of work, also in the middle of a row. A first pass
// merges each share, counts its entries and notes every move. Once the counts have been summed, a
// second pass replays the moves, which needs neither comparisons nor rows.
#include <algorithm>
#include <numeric>
#include <vector>

#include "backends/cpu/merge_path.hpp"
#include "backends/cpu/primitives.hpp"
#include "backends/cpu/simd.hpp"
#include "core/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/sparse_merge.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::cpu::HWY_NAMESPACE {
namespace {

/// A move takes the next entry of `a`, that of `b`, or both if their indices are equal.
using Move = std::uint8_t;
constexpr Move takes_a = 1;
constexpr Move takes_b = 2;

/// A place in the merge: the row, and the next entry of each pattern.
struct Place {
  std::int64_t row = 0;
  std::int64_t a = 0;
  std::int64_t b = 0;
};

template <class Index>
struct Side {
  explicit Side(const Pattern& pattern)
      : indptr(pattern.indptr.data<Index>()),
        entries(pattern.indices.size()),
        indices(entries == 0 ? nullptr : pattern.indices.data<Index>()) {}

  [[nodiscard]] std::span<const Index> row(std::int64_t number) const {
    return {indices + indptr[number], indices + indptr[number + 1]};
  }

  /// A vector of the indices from `entry` on, as far as there are any.
  [[nodiscard]] HWY_INLINE Vector<Index> window(std::int64_t entry) const {
    return load_some(indices + entry,
                     static_cast<int>(std::min<std::int64_t>(entries - entry, width<Index>)));
  }

  const Index* indptr;
  std::int64_t entries;
  const Index* indices;
};

template <class Index>
class Merger {
 public:
  Merger(Backend& backend, const Merge& request)
      : backend_(backend),
        a_(request.a),
        b_(request.b),
        rows_(request.a.indptr.size() - 1),
        intersects_(request.intersection) {}

  Merged run() && {
    constexpr std::int64_t work_each = 32;
    const std::int64_t work = rows_ + a_.entries + b_.entries;
    const std::int64_t tasks = fixed_task_count(work, work_each);
    places_.assign(tasks + 1, {.row = rows_, .a = a_.entries, .b = b_.entries});
    for (std::int64_t task = 0; task < tasks; ++task) {
      places_[task] = place_after(share(work, tasks, task).first);
    }

    moves_ = backend_.allocate(a_.entries + b_.entries + (tasks * width<Index>));
    result_.pattern.indptr = backend_.allocate(dtype_of<Index>, {rows_ + 1});
    std::vector<std::int64_t> starts(tasks + 1);
    run_tasks(tasks, [&](std::int64_t task) { starts[task + 1] = record(task); });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());

    for (Array* array : {&result_.pattern.indices, &result_.from_a, &result_.from_b}) {
      *array = backend_.allocate(dtype_of<Index>, {starts.back()});
    }
    auto* indptr = result_.pattern.indptr.template data<Index>();
    indptr[0] = 0;
    run_tasks(tasks, [&](std::int64_t task) {
      for (std::int64_t row = places_[task].row; row < places_[task + 1].row; ++row) {
        indptr[row + 1] += static_cast<Index>(starts[task]);
      }
      replay(task, {starts[task], starts[task + 1]});
    });
    return std::move(result_);
  }

 private:
  static constexpr Tag<Index> d{};

  /// The place after about `work` entries and ends of rows. It parts no two equal indices.
  [[nodiscard]] Place place_after(std::int64_t work) const {
    const auto work_before = [&](std::int64_t row) {
      return row + a_.indptr[row] + b_.indptr[row];
    };
    const std::int64_t row =
        first_failing(0, rows_, [&](std::int64_t r) { return work_before(r + 1) <= work; });
    const std::span<const Index> a = a_.row(row);
    const std::span<const Index> b = b_.row(row);
    const std::int64_t count = work - work_before(row);
    const std::int64_t i = taken_from_first(a, b, count);
    std::int64_t j = count - i;
    if (i > 0 && j < std::ssize(b) && a[i - 1] == b[j]) ++j;
    return {.row = row, .a = a_.indptr[row] + i, .b = b_.indptr[row] + j};
  }

  /// The moves of a task, which starts at `i` and `j`, lie from `i + j` here. A vector of padding
  /// follows them.
  [[nodiscard]] Move* moves_of(std::int64_t task) const {
    return static_cast<Move*>(moves_->handle) + (task * width<Index>);
  }

  /// Notes the task's moves and the ends of its rows, and gives its number of entries.
  ///
  /// Each entry of `b` is ranked in a vector of those of `a`. So, unlike in a plain merge, no step
  /// waits for the comparison before it, and no branch depends on which side comes next.
  [[nodiscard]] HWY_NOINLINE std::int64_t record(std::int64_t task) const {
    const Side a = a_;
    const Side b = b_;
    const Place first = places_[task];
    const Place last = places_[task + 1];
    auto* const indptr = result_.pattern.indptr.template data<Index>();
    Move* const moves = moves_of(task);
    std::fill(moves + first.a + first.b, moves + last.a + last.b + width<Index>, takes_a);
    std::int64_t matches = 0;
    for (Place at = first;; ++at.row) {
      const std::int64_t a_end = at.row == last.row ? last.a : a.indptr[at.row + 1];
      const std::int64_t b_end = at.row == last.row ? last.b : b.indptr[at.row + 1];
      while (at.b < b_end) {
        const auto window = a.window(at.a);
        const auto in_row = hn::FirstN(d, std::min<std::int64_t>(a_end - at.a, width<Index>));
        for (; at.b < b_end; ++at.b) {
          const auto index = hn::Set(d, b.indices[at.b]);
          const std::int64_t rank = hn::CountTrue(d, hn::And(in_row, hn::Lt(window, index)));
          if (rank == width<Index>) break;
          const bool is_match = !hn::AllFalse(d, hn::And(in_row, hn::Eq(window, index)));
          moves[at.a + rank + at.b - matches] = takes_b + (is_match * takes_a);
          matches += is_match;
        }
        at.a += width<Index>;
      }
      at.a = a_end;
      const std::int64_t count = intersects_ ? matches : at.a - first.a + at.b - first.b - matches;
      if (at.row == last.row) return count;
      indptr[at.row + 1] = static_cast<Index>(count);
    }
  }

  HWY_NOINLINE void replay(std::int64_t task, Range entries) const {
    const Side a = a_;
    const Side b = b_;
    auto* const indices = result_.pattern.indices.template data<Index>();
    auto* const from_a = result_.from_a.template data<Index>();
    auto* const from_b = result_.from_b.template data<Index>();
    Place at = places_[task];
    const Move* next = moves_of(task) + at.a + at.b;
    for (std::int64_t entry = entries.first; entry < entries.last; next += width<Index>) {
      const auto moves = hn::PromoteTo(d, hn::LoadU(hn::Rebind<Move, Tag<Index>>(), next));
      const auto in_a = hn::TestBit(moves, hn::Set(d, takes_a));
      const auto in_b = hn::TestBit(moves, hn::Set(d, takes_b));
      auto index =
          hn::IfThenElse(in_a, hn::Expand(a.window(at.a), in_a), hn::Expand(b.window(at.b), in_b));
      auto a_entry =
          hn::IfThenElse(in_a, hn::Expand(hn::Iota(d, at.a), in_a), hn::Set(d, a.entries));
      auto b_entry =
          hn::IfThenElse(in_b, hn::Expand(hn::Iota(d, at.b), in_b), hn::Set(d, b.entries));
      std::int64_t made = width<Index>;
      if (intersects_) {
        const auto in_both = hn::And(in_a, in_b);
        index = hn::Compress(index, in_both);
        a_entry = hn::Compress(a_entry, in_both);
        b_entry = hn::Compress(b_entry, in_both);
        made = hn::CountTrue(d, in_both);
      }
      const auto room =
          static_cast<int>(std::min<std::int64_t>(entries.last - entry, width<Index>));
      store_some(index, indices + entry, room);
      store_some(a_entry, from_a + entry, room);
      store_some(b_entry, from_b + entry, room);
      entry += made;
      at.a += hn::CountTrue(d, in_a);
      at.b += hn::CountTrue(d, in_b);
    }
  }

  Backend& backend_;
  Side<Index> a_;
  Side<Index> b_;
  std::int64_t rows_;
  bool intersects_;
  std::vector<Place> places_;  ///< Where each task starts, and then the end.
  BufferPtr moves_;
  Merged result_;
};

Merged run_merge(Backend& backend, const Merge& request) {
  if (request.a.indptr.dtype == int32) return Merger<std::int32_t>(backend, request).run();
  return Merger<std::int64_t>(backend, request).run();
}

}  // namespace
}  // namespace tercet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::cpu {

Merged merge(Backend& backend, const Merge& request) {
  return TERCET_DISPATCH(run_merge)(backend, request);
}

}  // namespace tercet::cpu
#endif
