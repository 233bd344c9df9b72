// Running sums and products.
//
// A *line* is one outer index and a strip of the inner ones. Products go along it in order, so
// they overflow only where a plain loop's would. Sums of a few long lines are cut into chunks: the
// total of each is found first, and then each is scanned from the sum of those before it.
#include <algorithm>
#include <vector>

#include "backends/cpu/memory.hpp"
#include "backends/cpu/primitives.hpp"
#include "backends/cpu/simd.hpp"
#include "core/integers.hpp"
#include "core/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/scan.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::cpu::HWY_NAMESPACE {
namespace {

constexpr int strip_columns = 1024;

/// A part of a line: `length` rows of `columns` elements, which start `stride` apart.
template <class T>
struct Piece {
  const T* in;
  T* out;
  std::int64_t length;
  std::int64_t stride;
  int columns;
  bool streams;
};

/// A running sum is `settled + recent`. Terms go to `recent`, and after every so many of them it
/// passes on to `settled` all that this can hold exactly. So the error does not grow with the
/// length.
constexpr int terms_per_settling = 32;

template <class V>
HWY_INLINE void settle(V& settled, V& recent) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    const V sum = hn::Add(settled, recent);
    recent = hn::IfThenElseZero(hn::IsFinite(sum), hn::Sub(recent, hn::Sub(sum, settled)));
    settled = sum;
  }
}

template <class T>
HWY_INLINE Vector<T> prefix_sums(Vector<T> terms) {
#pragma GCC unroll 4
  for (int shift = 1; shift < width<T>; shift *= 2) {
    terms = hn::Add(terms, hn::SlideUpLanes(Tag<T>(), terms, shift));
  }
  return terms;
}

/// For a piece of one column, whose elements are adjacent.
template <class T>
void scan_adjacent(const Piece<T>& piece, T start) {
  const Tag<T> d;
  constexpr int block = terms_per_settling * width<T>;
  alignas(cache_line) std::array<T, block> staging;
  auto settled = hn::Set(d, start);
  auto recent = hn::Zero(d);
  for (std::int64_t first = 0; first < piece.length; first += block) {
    const auto count = static_cast<int>(std::min<std::int64_t>(block, piece.length - first));
    const T* in = piece.in + first;
    T* out = piece.streams ? staging.data() : piece.out + first;
    int i = 0;
    for (; i + width<T> <= count; i += width<T>) {
      const auto sums = prefix_sums<T>(hn::LoadU(d, in + i));
      hn::StoreU(hn::Add(settled, hn::Add(recent, sums)), d, out + i);
      recent = hn::Add(recent, hn::BroadcastLane<width<T> - 1>(sums));
    }
    if (i < count) {
      const auto sums = prefix_sums<T>(hn::LoadN(d, in + i, count - i));
      hn::StoreN(hn::Add(settled, hn::Add(recent, sums)), d, out + i, count - i);
    }
    if (piece.streams) stream(piece.out + first, out, count);
    settle(settled, recent);
  }
}

template <class T>
T sum_adjacent(const Piece<T>& piece) {
  const Tag<T> d;
  constexpr int block = terms_per_settling * width<T>;
  auto settled = hn::Zero(d);
  auto recent = hn::Zero(d);
  std::int64_t i = 0;
  for (; i + block <= piece.length; settle(settled, recent)) {
    for (const std::int64_t last = i + block; i < last; i += 2 * width<T>) {
      const auto pair = hn::Add(hn::LoadU(d, piece.in + i), hn::LoadU(d, piece.in + i + width<T>));
      recent = hn::Add(recent, pair);
    }
  }
  for (; i < piece.length; i += width<T>) {
    recent = hn::Add(recent, hn::LoadN(d, piece.in + i, piece.length - i));
  }
  return hn::ReduceSum(d, hn::Add(settled, recent));
}

/// Adds the rows to `sums`, which has room for whole vectors, and writes each step if `writes`.
template <class T>
void add_rows(const Piece<T>& piece, T* sums, bool writes) {
  const Tag<T> d;
  alignas(cache_line) std::array<T, strip_columns> recents;
  std::fill_n(recents.begin(), round_up(piece.columns, width<T>), T{});
  // A few rows at a time, which are as many streams as the hardware prefetches well.
  constexpr int band = 8;
  for (std::int64_t first = 0; first < piece.length; first += band) {
    const std::int64_t last = std::min(first + band, piece.length);
    for (int column = 0; column < piece.columns; column += width<T>) {
      const int lanes = std::min(width<T>, piece.columns - column);
      auto settled = hn::LoadU(d, sums + column);
      auto recent = hn::Load(d, &recents[column]);
      for (std::int64_t row = first; row < last; ++row) {
        const std::int64_t at = (row * piece.stride) + column;
        recent = hn::Add(recent, load_some(piece.in + at, lanes));
        if (writes) store_some(hn::Add(settled, recent), piece.out + at, lanes);
      }
      settle(settled, recent);
      hn::StoreU(last == piece.length ? hn::Add(settled, recent) : settled, d, sums + column);
      hn::Store(recent, d, &recents[column]);
    }
  }
}

/// For a piece of one column, one element after another.
template <ir::Combine how, class T>
HWY_INLINE void scan_in_order(const Piece<T>& piece) {
  T total = piece.out[0] = piece.in[0];
  for (std::int64_t at = piece.stride; at < piece.length * piece.stride; at += piece.stride) {
    total = how == ir::Combine::sum ? total + piece.in[at] : times(total, piece.in[at]);
    piece.out[at] = total;
  }
}

template <class T>
void multiply_rows(const Piece<T>& piece) {
  if (piece.columns == 1) return scan_in_order<ir::Combine::prod>(piece);
  std::copy_n(piece.in, piece.columns, piece.out);
  for (std::int64_t row = 1; row < piece.length; ++row) {
    const T* in = piece.in + (row * piece.stride);
    T* out = piece.out + (row * piece.stride);
    const T* previous = out - piece.stride;
    int i = 0;
    if constexpr (std::is_arithmetic_v<T>) {
      const Tag<T> d;
      for (; i + width<T> <= piece.columns; i += width<T>) {
        hn::StoreU(hn::Mul(hn::LoadU(d, previous + i), hn::LoadU(d, in + i)), d, out + i);
      }
    }
    for (; i < piece.columns; ++i) out[i] = times(previous[i], in[i]);
  }
}

template <class T>
class Scanner {
 public:
  /// A complex sum is that of `parts` = 2 real columns.
  Scanner(const Scan& request, int parts)
      : in_(request.input.data<T>()),
        out_(request.result.data<T>()),
        length_(request.input.length(1)),
        inner_(request.input.length(2) * parts),
        strips_(ceil_div(inner_, strip_columns)),
        lines_(request.input.length(0) * strips_),
        columns_(std::min<std::int64_t>(inner_, strip_columns)),
        streams_(request.result.buffer->bytes >= streamed_bytes && length_ >= strip_columns) {}

  void multiply() const {
    parallel_for(lines_, 4 * line_bytes(), [&](Range lines) {
      for (std::int64_t line = lines.first; line < lines.last; ++line) {
        multiply_rows(piece(line, {.last = length_}));
      }
    });
  }

  void add() const {
    constexpr std::int64_t ample_lines = 64;
    if (lines_ < ample_lines && line_bytes() >= 4 * chunk_bytes) return add_in_chunks();
    parallel_for(lines_, 2 * line_bytes(), [&](Range lines) {
      std::array<T, strip_columns> sums;
      for (std::int64_t line = lines.first; line < lines.last; ++line) {
        if (inner_ == 1 && length_ < terms_per_settling) {
          scan_in_order<ir::Combine::sum>(piece(line, {.last = length_}));
        } else {
          std::fill_n(sums.begin(), padded_columns(), T{});
          scan_from(sums.data(), piece(line, {.last = length_}));
        }
      }
      hwy::FlushStream();
    });
  }

 private:
  static constexpr std::int64_t chunk_bytes = std::int64_t{1} << 18;

  [[nodiscard]] std::int64_t line_bytes() const { return length_ * columns_ * sizeof(T); }
  [[nodiscard]] std::int64_t padded_columns() const { return round_up(columns_, width<T>); }

  [[nodiscard]] Piece<T> piece(std::int64_t line, Range rows) const {
    const std::int64_t outer = strips_ == 1 ? line : line / strips_;
    const std::int64_t column = (line - (outer * strips_)) * strip_columns;
    const std::int64_t first = (((outer * length_) + rows.first) * inner_) + column;
    return {.in = in_ + first,
            .out = out_ + first,
            .length = rows.size(),
            .stride = inner_,
            .columns = static_cast<int>(std::min(columns_, inner_ - column)),
            .streams = streams_};
  }

  void scan_from(T* sums, const Piece<T>& piece) const {
    if (inner_ == 1) {
      scan_adjacent(piece, *sums);
    } else {
      add_rows(piece, sums, true);
    }
  }

  /// Chunks are taken a round at a time, so that their second pass finds them in the cache.
  void add_in_chunks() const {
    using Wide = std::conditional_t<hwy::IsFloat<T>(), long double, T>;
    const std::int64_t rows = chunk_bytes / (columns_ * sizeof(T));
    const std::int64_t chunks = ceil_div(length_, rows);
    const std::int64_t round = std::min(std::int64_t{8} * get_num_threads(), lines_ * chunks);
    std::vector<T> sums(round * padded_columns());
    std::vector<Wide> carried(columns_);
    for (std::int64_t first = 0; first < lines_ * chunks; first += round) {
      const std::int64_t tasks = std::min(round, (lines_ * chunks) - first);
      const auto sums_of = [&](std::int64_t task) { return &sums[task * padded_columns()]; };
      const auto piece_of = [&](std::int64_t task) {
        const std::int64_t row = (first + task) % chunks * rows;
        return piece((first + task) / chunks, {row, std::min(row + rows, length_)});
      };
      std::ranges::fill(sums, T{});
      run_tasks(tasks, [&](std::int64_t task) {
        if (inner_ == 1) {
          *sums_of(task) = sum_adjacent(piece_of(task));
        } else {
          add_rows(piece_of(task), sums_of(task), false);
        }
      });
      for (std::int64_t task = 0; task < tasks; ++task) {
        if ((first + task) % chunks == 0) std::ranges::fill(carried, Wide{});
        for (std::int64_t column = 0; column < columns_; ++column) {
          carried[column] += std::exchange(sums_of(task)[column], static_cast<T>(carried[column]));
        }
      }
      run_tasks(tasks, [&](std::int64_t task) {
        scan_from(sums_of(task), piece_of(task));
        hwy::FlushStream();
      });
    }
  }

  const T* in_;
  T* out_;
  std::int64_t length_;
  std::int64_t inner_;
  std::int64_t strips_;
  std::int64_t lines_;
  std::int64_t columns_;
  bool streams_;
};

void run_scan(const Scan& request) {
  with_arithmetic_type(request.input.dtype, [&]<class T>(T /*type*/) {
    if (request.combine == ir::Combine::prod) {
      Scanner<T>(request, 1).multiply();
    } else if constexpr (std::is_arithmetic_v<T>) {
      Scanner<T>(request, 1).add();
    } else {
      Scanner<typename T::value_type>(request, 2).add();
    }
  });
}

}  // namespace
}  // namespace tercet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void tercet::cpu::scan(const Scan& request) { TERCET_DISPATCH(run_scan)(request); }
#endif
