// The union or the intersection of two sparse patterns.
//
// Rows and entries are cut into equal shares of work, also in the middle of a row. A first pass
// merges each share, counts its entries and notes every move. Once the counts have been summed, a
// second pass replays the moves, which needs neither comparisons nor rows.
#include <limits>
#include <numeric>
#include <vector>

#include "backends/cpu/merge_path.hpp"
#include "backends/cpu/primitives.hpp"
#include "backends/cpu/threads.hpp"

namespace tercet::cpu {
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
class Merger {
 public:
  Merger(Backend& backend, const Merge& request)
      : backend_(backend),
        a_(request.a),
        b_(request.b),
        rows_(request.a.indptr.size() - 1),
        intersects_(request.intersection),
        moves_(backend.allocate(uint8, {a_.entries + b_.entries})) {
    result_.pattern.indptr = backend.allocate(dtype_of<Index>, {rows_ + 1});
  }

  Merged run() && {
    constexpr std::int64_t work_each = 64;
    const std::int64_t work = rows_ + a_.entries + b_.entries;
    const std::int64_t tasks = fixed_task_count(work, work_each);
    std::vector<Place> places(tasks + 1, {.row = rows_, .a = a_.entries, .b = b_.entries});
    for (std::int64_t task = 0; task < tasks; ++task) {
      places[task] = place_after(share(work, tasks, task).first);
    }

    std::vector<std::int64_t> starts(tasks + 1);
    run_tasks(tasks, [&](std::int64_t task) {
      const auto count = intersects_ ? &Merger::record<true> : &Merger::record<false>;
      starts[task + 1] = (this->*count)(places[task], places[task + 1]);
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());

    for (Array* array : {&result_.pattern.indices, &result_.from_a, &result_.from_b}) {
      *array = backend_.allocate(dtype_of<Index>, {starts.back()});
    }
    Index* indptr = result_.pattern.indptr.template data<Index>();
    indptr[0] = 0;
    run_tasks(tasks, [&](std::int64_t task) {
      for (std::int64_t row = places[task].row; row < places[task + 1].row; ++row) {
        indptr[row + 1] += static_cast<Index>(starts[task]);
      }
      const auto fill = intersects_ ? &Merger::replay_intersection : &Merger::replay_union;
      (this->*fill)(places[task], {starts[task], starts[task + 1]});
    });
    return std::move(result_);
  }

 private:
  struct Side {
    explicit Side(const Pattern& pattern)
        : indptr(pattern.indptr.data<Index>()),
          entries(pattern.indices.size()),
          indices(entries == 0 ? indptr : pattern.indices.data<Index>()) {}

    [[nodiscard]] std::span<const Index> row(std::int64_t number) const {
      return {indices + indptr[number], indices + indptr[number + 1]};
    }

    /// The index of `entry`; past the last one, any number.
    [[nodiscard]] Index peek(std::int64_t entry) const {
      return indices[entry < entries ? entry : 0];
    }

    const Index* indptr;
    std::int64_t entries;
    const Index* indices;  ///< Has at least one element.
  };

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

  [[nodiscard]] Move* moves_from(Place place) const {
    return moves_.data<Move>() + place.a + place.b;
  }

  /// Notes the moves up to `last`, and gives the number of entries that they make. The ends of rows
  /// are counted from `first`.
  template <bool intersects>
  [[nodiscard]] std::int64_t record(Place first, Place last) const {
    using Key = std::make_unsigned_t<Index>;
    const Side a = a_;
    const Side b = b_;
    Index* const indptr = result_.pattern.indptr.template data<Index>();
    Move* move = moves_from(first);
    std::int64_t i = first.a;
    std::int64_t j = first.b;
    std::int64_t count = 0;
    for (std::int64_t row = first.row;; ++row) {
      const std::int64_t a_end = row == last.row ? last.a : a.indptr[row + 1];
      const std::int64_t b_end = row == last.row ? last.b : b.indptr[row + 1];
      // Which side is next cannot be predicted, so only the end of the row is a branch.
      while (((i - a_end) | (j - b_end)) != 0) {
        const Key x = static_cast<Key>(a.peek(i)) | -static_cast<Key>(i == a_end);
        const Key y = static_cast<Key>(b.peek(j)) | -static_cast<Key>(j == b_end);
        i += x <= y;
        j += y <= x;
        *move++ = static_cast<Move>(((x <= y) * takes_a) + ((y <= x) * takes_b));
        count += !intersects || x == y;
      }
      if (row == last.row) return count;
      indptr[row + 1] = static_cast<Index>(count);
    }
  }

  void replay_union(Place place, Range entries) const {
    const Side a = a_;
    const Side b = b_;
    Index* const indices = result_.pattern.indices.template data<Index>();
    Index* const from_a = result_.from_a.template data<Index>();
    Index* const from_b = result_.from_b.template data<Index>();
    const auto choose = [](std::int64_t takes, std::int64_t yes, std::int64_t no) {
      return static_cast<Index>(no ^ ((yes ^ no) & -takes));
    };
    const Move* move = moves_from(place);
    for (std::int64_t entry = entries.first; entry < entries.last; ++entry, ++move) {
      const std::int64_t in_a = *move & takes_a;
      const std::int64_t in_b = *move / takes_b;
      indices[entry] = choose(in_a, a.peek(place.a), b.peek(place.b));
      from_a[entry] = choose(in_a, place.a, a.entries);
      from_b[entry] = choose(in_b, place.b, b.entries);
      place.a += in_a;
      place.b += in_b;
    }
  }

  void replay_intersection(Place place, Range entries) const {
    const Index* const a_indices = a_.indices;
    Index* const indices = result_.pattern.indices.template data<Index>();
    Index* const from_a = result_.from_a.template data<Index>();
    Index* const from_b = result_.from_b.template data<Index>();
    const Move* move = moves_from(place);
    // Each move writes the next entry, and the one that takes both sides is the last to do so.
    for (std::int64_t entry = entries.first; entry < entries.last;) {
      const Move taken = *move++;
      indices[entry] = a_indices[place.a];
      from_a[entry] = static_cast<Index>(place.a);
      from_b[entry] = static_cast<Index>(place.b);
      entry += taken == (takes_a | takes_b);
      place.a += taken & takes_a;
      place.b += taken / takes_b;
    }
  }

  Backend& backend_;
  Side a_;
  Side b_;
  std::int64_t rows_;
  bool intersects_;
  Array moves_;
  Merged result_;
};

}  // namespace

Merged merge(Backend& backend, const Merge& request) {
  return with_index_type(request.a.indptr.dtype, [&]<class Index>(Index /*type*/) {
    return Merger<Index>(backend, request).run();
  });
}

}  // namespace tercet::cpu
