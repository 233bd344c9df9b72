// Stable sorting, by VQSort.
//
// Elements become unsigned *codes* that rise in the wanted order, and are equal where the elements
// are. VQSort is not stable, so where equal elements can be told apart, an item is a code with the
// element's position below it.
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backends/cpu/merge_path.hpp"
#include "backends/cpu/primitives.hpp"
#include "backends/cpu/search.hpp"
#include "core/threads.hpp"

namespace tercet::cpu {
namespace {

/// The work of sorting one element, as the thread pool counts it.
constexpr std::int64_t sorting_work = 64;

template <class T>
class Coder {
 public:
  using Code = hwy::MakeUnsigned<T>;

  explicit Coder(bool descending) : flip_(descending ? ~Code{} : 0) {}

  [[nodiscard]] Code encode(T element) const {
    auto bits = std::bit_cast<Code>(element);
    if constexpr (std::is_floating_point_v<T>) {
      bits = element == 0 ? 0 : bits;
      bits = std::isnan(element) ? ~sign : bits;
      bits ^= spread_top_bit(bits) | sign;
    } else if constexpr (std::is_signed_v<T>) {
      bits ^= sign;
    }
    return bits ^ flip_;
  }

  [[nodiscard]] T decode(Code code) const {
    code ^= flip_;
    if constexpr (std::is_floating_point_v<T>) {
      code ^= ~spread_top_bit(code) | sign;
    } else if constexpr (std::is_signed_v<T>) {
      code ^= sign;
    }
    return std::bit_cast<T>(code);
  }

  /// Whether elements with other bits have the same code: true of zeros and NaNs.
  [[nodiscard]] static bool is_ambiguous(T element) {
    return std::is_floating_point_v<T> && !(element < 0 || element > 0);
  }

 private:
  static constexpr Code sign = ~(~Code{} >> 1U);
  static Code spread_top_bit(Code bits) { return -(bits >> ((8 * sizeof(Code)) - 1)); }

  Code flip_;
};

// The two kinds of item with a position: for codes and positions of 32 bits, and for any.
void pack(std::uint64_t& item, std::uint64_t code, std::uint64_t at) { item = (code << 32U) | at; }
std::uint64_t code_of(std::uint64_t item) { return item >> 32U; }
std::uint64_t position_of(std::uint64_t item) { return item & UINT32_MAX; }

void pack(hwy::uint128_t& item, std::uint64_t code, std::uint64_t at) { item = {at, code}; }
std::uint64_t code_of(hwy::uint128_t item) { return item.hi; }
std::uint64_t position_of(hwy::uint128_t item) { return item.lo; }

/// Writes the places `wanted` of the merge of `a` and `b` to those of `out`.
template <class Item>
void merge_part(std::span<const Item> a, std::span<const Item> b, Range wanted, Item* out) {
  std::int64_t i = taken_from_first(a, b, wanted.first);
  std::int64_t j = wanted.first - i;
  std::int64_t a_end = taken_from_first(a, b, wanted.last);
  std::int64_t b_end = wanted.last - a_end;
  // Each step waits for the one before it, so working from both ends takes half the time.
  while (a_end - i > 1 && b_end - j > 1) {
    const bool b_is_least = b[j] < a[i];
    out[i + j] = b_is_least ? b[j] : a[i];
    i += !b_is_least;
    j += b_is_least;
    const bool a_is_greatest = b[b_end - 1] < a[a_end - 1];
    out[a_end + b_end - 1] = a_is_greatest ? a[a_end - 1] : b[b_end - 1];
    a_end -= a_is_greatest;
    b_end -= !a_is_greatest;
  }
  std::merge(a.begin() + i, a.begin() + a_end, b.begin() + j, b.begin() + b_end, out + i + j);
}

/// Sorts `pieces`, a power of two, side by side and merges them in pairs. With more than one piece,
/// `items` has room for twice `count`. Gives the half that holds the result.
template <class Item>
const Item* sort_items(Item* items, std::int64_t count, std::int64_t pieces) {
  const auto start = [&](std::int64_t piece) { return share(count, pieces, piece).first; };
  run_tasks(pieces, [&](std::int64_t piece) {
    hwy::VQSort(items + start(piece), start(piece + 1) - start(piece), hwy::SortAscending());
  });
  Item* merged = items + count;
  for (std::int64_t span = 1; span < pieces; span *= 2, std::swap(items, merged)) {
    run_tasks(pieces, [&](std::int64_t piece) {
      const std::int64_t left = piece - (piece % (2 * span));
      const std::int64_t first = start(left);
      const Item* middle = items + start(left + span);
      const Item* last = items + start(left + (2 * span));
      merge_part<Item>({items + first, middle}, {middle, last},
                       {start(piece) - first, start(piece + 1) - first}, merged + first);
    });
  }
  return items;
}

template <class T, class Item>
class Sorter {
 public:
  Sorter(Backend& backend, const Sort& request)
      : backend_(backend),
        request_(request),
        coder_(request.descending),
        length_(request.keys.length(1)),
        k_(request.k),
        values_(request.values ? request.values->data<T>() : nullptr) {}

  void run() const {
    const std::int64_t rows = request_.keys.length(0);
    const std::int64_t pieces = pieces_per_row();
    if (pieces > 1) {
      sort_rows({.last = rows}, pieces);
    } else {
      parallel_for(rows, length_ * element_work(), [&](Range range) { sort_rows(range, 1); });
    }
  }

 private:
  using Code = Coder<T>::Code;

  /// The shortest row, or piece of one, in which selecting beats sorting.
  [[nodiscard]] std::int64_t least_selected() const { return 8 * candidate_room(); }
  [[nodiscard]] bool selects() const { return length_ >= least_selected(); }
  [[nodiscard]] std::int64_t element_work() const { return selects() ? 4 : sorting_work; }

  /// More than one, if rows are too few to occupy the threads.
  [[nodiscard]] std::int64_t pieces_per_row() const {
    const int threads = get_num_threads();
    if (request_.keys.length(0) >= threads) return 1;
    std::int64_t most = worthwhile_tasks(length_, element_work());
    if (selects()) most = std::min(most, length_ / least_selected());
    std::int64_t pieces = 1;
    while (pieces < threads && 2 * pieces <= most) pieces *= 2;
    return pieces;
  }

  void sort_rows(Range rows, std::int64_t pieces) const {
    const std::int64_t item_bytes = request_.order || selects() ? sizeof(Item) : sizeof(Code);
    const std::int64_t copies = pieces > 1 ? 2 : 1;
    const std::int64_t items = selects() ? pieces * candidate_room() : copies * length_;
    const BufferPtr room = backend_.allocate(items * item_bytes);
    for (std::int64_t row = rows.first; row < rows.last; ++row) {
      if (selects()) {
        select(row, pieces, static_cast<Item*>(room->handle));
      } else if (request_.order) {
        sort_with_positions(row, pieces, static_cast<Item*>(room->handle));
      } else {
        sort_codes(row, pieces, static_cast<Code*>(room->handle));
      }
    }
  }

  [[nodiscard]] const T* keys(std::int64_t row) const {
    return request_.keys.data<T>() + (row * length_);
  }
  [[nodiscard]] std::int64_t candidate_room() const { return std::max<std::int64_t>(2 * k_, 32); }

  template <class Body>
  static void for_pieces(std::int64_t count, std::int64_t pieces, const Body& body) {
    run_tasks(pieces, [&](std::int64_t piece) {
      body(pieces == 1 ? Range{.last = count} : share(count, pieces, piece));
    });
  }

  void sort_codes(std::int64_t row, std::int64_t pieces, Code* codes) const {
    const T* in = keys(row);
    T* out = values_ + (row * k_);
    for_pieces(length_, pieces, [in, codes, coder = coder_](Range range) {
      for (std::int64_t i = range.first; i < range.last; ++i) codes[i] = coder.encode(in[i]);
    });
    const Code* sorted = sort_items(codes, length_, pieces);
    for_pieces(k_, pieces, [out, sorted, coder = coder_](Range range) {
      for (std::int64_t i = range.first; i < range.last; ++i) out[i] = coder.decode(sorted[i]);
    });
    if constexpr (std::is_floating_point_v<T>) {
      // Zeros and NaNs get their own bits back, in the order of the input.
      const auto restore = [&](T example, const auto& is_like) {
        const auto [first, last] = std::equal_range(sorted, sorted + k_, coder_.encode(example));
        const T* next = in;
        for (T& value : std::span(out + (first - sorted), last - first)) {
          next = std::find_if(next, in + length_, is_like);
          value = *next++;
        }
      };
      restore(0, [](T x) { return x == 0; });
      restore(std::numeric_limits<T>::quiet_NaN(), [](T x) { return std::isnan(x); });
    }
  }

  void sort_with_positions(std::int64_t row, std::int64_t pieces, Item* items) const {
    for_pieces(length_, pieces, [in = keys(row), items, coder = coder_](Range range) {
      for (std::int64_t i = range.first; i < range.last; ++i) {
        pack(items[i], coder.encode(in[i]), i);
      }
    });
    const Item* sorted = sort_items(items, length_, pieces);
    for_pieces(k_, pieces, [&](Range range) { write_items(row, sorted, range); });
  }

  /// For a small `k`: each piece keeps its best, and the best of those win.
  void select(std::int64_t row, std::int64_t pieces, Item* items) const {
    run_tasks(pieces, [&](std::int64_t piece) {
      keep_best(keys(row), share(length_, pieces, piece), items + (piece * candidate_room()));
    });
    for (std::int64_t piece = 1; piece < pieces; ++piece) {
      std::copy_n(items + (piece * candidate_room()), k_, items + (piece * k_));
    }
    if (pieces > 1) hwy::VQSort(items, pieces * k_, hwy::SortAscending());
    write_items(row, items, {.last = k_});
  }

  /// Leaves the first `k` of `range` in `candidates`, sorted. Whenever those fill their room they
  /// are cut down, and from then on only an element that beats the last of them is looked at.
  void keep_best(const T* in, Range range, Item* candidates) const {
    const Search search = search_function(request_.keys.dtype, request_.descending);
    const std::int64_t room = candidate_room();
    std::int64_t next = range.first;
    std::int64_t count = 0;
    for (; count < room; ++next) pack(candidates[count++], coder_.encode(in[next]), next);
    while (true) {
      hwy::VQSort(candidates, count, hwy::SortAscending());
      if (next >= range.last) return;
      const Item bound = candidates[k_ - 1];
      for (count = k_; count < room && next < range.last; ++next) {
        next += search(in + next, range.last - next, in + position_of(bound));
        if (next == range.last) break;
        pack(candidates[count], coder_.encode(in[next]), next);
        count += candidates[count] < bound;
      }
    }
  }

  void write_items(std::int64_t row, const Item* sorted, Range range) const {
    if (values_ != nullptr) {
      T* out = values_ + (row * k_);
      const T* in = keys(row);
      for (std::int64_t i = range.first; i < range.last; ++i) {
        const T value = coder_.decode(static_cast<Code>(code_of(sorted[i])));
        out[i] = Coder<T>::is_ambiguous(value) ? in[position_of(sorted[i])] : value;
      }
    }
    if (!request_.order) return;
    with_index_type(request_.order->dtype, [&]<class Index>(Index /*type*/) {
      Index* out = request_.order->template data<Index>() + (row * k_);
      for (std::int64_t i = range.first; i < range.last; ++i) {
        out[i] = static_cast<Index>(position_of(sorted[i]));
      }
    });
  }

  Backend& backend_;
  const Sort& request_;
  Coder<T> coder_;
  std::int64_t length_;
  std::int64_t k_;
  T* values_;
};

}  // namespace

void sort(Backend& backend, const Sort& request) {
  with_real_type(request.keys.dtype, [&]<class T>(T /*type*/) {
    if constexpr (sizeof(T) == 4) {
      if (request.keys.length(1) <= UINT32_MAX) {
        return Sorter<T, std::uint64_t>(backend, request).run();
      }
    }
    Sorter<T, hwy::uint128_t>(backend, request).run();
  });
}

}  // namespace tercet::cpu
