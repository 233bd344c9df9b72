// Merging the lanes of a tile into one value for each row.
#include <array>

#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fused/folds.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::cpu::HWY_NAMESPACE {
namespace {

using ir::Combine;

template <Combine how, class T>
class Folder {
 public:
  static void fold(std::byte* totals, bool fresh, const std::byte* lanes, RowLayout layout,
                   std::byte* spare) {
    auto* out = reinterpret_cast<T*>(totals);
    auto* merged = reinterpret_cast<T*>(spare);
    const auto* in = reinterpret_cast<const T*>(lanes);
    const int size = layout.rows * layout.run;
    if (layout.slabs > 1) {
      fold_slabs(merged, in, layout.slabs, size);
      in = merged;
    }
    if (layout.run == 1) {
      merge_slab(out, fresh, in, size);
    } else {
      fold_runs(out, fresh, in, layout.rows, layout.run, layout.looks_ahead && layout.slabs == 1);
    }
  }

 private:
  static constexpr Tag<T> d{};
  static constexpr int lookahead = fold_lookahead / sizeof(T);
  static constexpr T neutral = identity<how, T>();

  static HWY_INLINE void fetch_ahead(const T* in, int vectors) {
    for (int at = 0; at < vectors * width<T>; at += 64 / sizeof(T))
      hwy::Prefetch(in + at + lookahead);
  }

  /// Merges `count` vectors that lie `spacing` apart into `total`. Four independent chains take a
  /// few terms each at a time, so that a longer tile hardly adds to the error.
  static HWY_INLINE Vector<T> merge(Vector<T> total, const T* in, int count, std::int64_t spacing,
                                    bool looks_ahead = false) {
    constexpr int chain_terms = 16;
    while (count >= 4) {
      auto first = hn::Set(d, neutral);
      auto second = first;
      auto third = first;
      auto fourth = first;
      for (int left = HWY_MIN(count / 4, chain_terms); left > 0;
           --left, count -= 4, in += 4 * spacing) {
        if (looks_ahead) fetch_ahead(in, 4);
        first = combine<how>(first, hn::LoadU(d, in));
        second = combine<how>(second, hn::LoadU(d, in + spacing));
        third = combine<how>(third, hn::LoadU(d, in + (2 * spacing)));
        fourth = combine<how>(fourth, hn::LoadU(d, in + (3 * spacing)));
      }
      total = combine<how>(total,
                           combine<how>(combine<how>(first, second), combine<how>(third, fourth)));
    }
    for (; count > 0; --count, in += spacing) total = combine<how>(total, hn::LoadU(d, in));
    return total;
  }

  /// Merges neighbouring lanes: those of `low` give the lower half, and those of `high` the upper.
  static HWY_INLINE Vector<T> merge_pairs(Vector<T> low, Vector<T> high) {
    return combine<how>(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }

  /// Merges each of `rows` runs, which `shorten` makes a vector, into an equal share of the lanes.
  template <int rows, class Shorten>
  static HWY_INLINE Vector<T> merge_runs(const T* in, int run, Shorten shorten) {
    if constexpr (rows == 1) {
      return shorten(in);
    } else {
      return merge_pairs(merge_runs<rows / 2>(in, run, shorten),
                         merge_runs<rows / 2>(in + (rows / 2 * run), run, shorten));
    }
  }

  /// The same for a vector's worth of runs of two to four, in the same order.
  static HWY_INLINE Vector<T> merge_interleaved(const T* in, int run) {
    const auto pairs = [in](int vector) HWY_ATTR {
      return merge_pairs(hn::LoadU(d, in + (vector * width<T>)),
                         hn::LoadU(d, in + ((vector + 1) * width<T>)));
    };
    if (run == 2) return pairs(0);
    if (run == 4) return merge_pairs(pairs(0), pairs(2));
    Vector<T> first;
    Vector<T> second;
    Vector<T> third;
    hn::LoadInterleaved3(d, in, first, second, third);
    return combine<how>(combine<how>(first, second), third);
  }

  static HWY_NOINLINE void merge_slab(T* out, bool fresh, const T* in, int size) {
    for (int lane = 0; lane < size; lane += width<T>) {
      const auto total = fresh ? hn::Set(d, neutral) : hn::LoadU(d, out + lane);
      hwy::Prefetch(in + lane + lookahead);
      const auto terms = load_some(in + lane, HWY_MIN(size - lane, width<T>));
      hn::StoreU(combine<how>(total, terms), d, out + lane);
    }
  }

  static HWY_NOINLINE void fold_slabs(T* out, const T* in, int slabs, int size) {
    // Large slabs are read in the order of memory, which the hardware can prefetch.
    constexpr int large_slab = 512 / sizeof(T);
    if (size >= large_slab) {
      for (int slab = 0; slab < slabs; ++slab) merge_slab(out, slab == 0, in + (slab * size), size);
      return;
    }
    for (int lane = 0; lane < size; lane += width<T>) {
      // A vector that reaches into the next slab is harmless, but none may pass the last one.
      int whole = slabs;
      while (whole > 0 && ((whole - 1) * size) + lane + width<T> > slabs * size) --whole;
      auto total = merge(hn::Set(d, neutral), in + lane, whole, size);
      for (int slab = whole; slab < slabs; ++slab) {
        total = combine<how>(total, hn::LoadN(d, in + (slab * size) + lane, size - lane));
      }
      hn::StoreU(total, d, out + lane);
    }
  }

  /// A vector's worth of rows share their shuffles. The rest are merged in the same order.
  template <class Shorten>
  static HWY_INLINE void fold_shortened(T* out, bool fresh, const T* in, int rows, int run,
                                        bool looks_ahead, Shorten shorten) {
    int row = 0;
    for (; row + width<T> <= rows; row += width<T>, in += width<T> * run) {
      if (looks_ahead) fetch_ahead(in, run);
      const auto total = fresh ? hn::Set(d, neutral) : hn::LoadU(d, out + row);
      const auto terms = run <= HWY_MIN(4, width<T>) ? merge_interleaved(in, run)
                                                     : merge_runs<width<T>>(in, run, shorten);
      hn::StoreU(combine<how>(total, terms), d, out + row);
    }
    for (; row < rows; ++row, in += run) {
      auto lanes = shorten(in);
      for (int left = width<T>; left > 1; left /= 2) lanes = merge_pairs(lanes, lanes);
      out[row] = hn::GetLane(combine<how>(hn::Set(d, fresh ? neutral : out[row]), lanes));
    }
  }

  /// For runs of up to two vectors.
  static HWY_NOINLINE void fold_short_runs(T* out, bool fresh, const T* in, int rows, int run,
                                           bool looks_ahead = false) {
    const auto none = hn::Set(d, neutral);
    if (run < width<T>) {
      return fold_shortened(out, fresh, in, rows, run, looks_ahead, [&](const T* first) HWY_ATTR {
        return hn::LoadNOr(none, d, first, run);
      });
    }
    if (run == width<T>) {
      return fold_shortened(out, fresh, in, rows, run, looks_ahead,
                            [](const T* first) HWY_ATTR { return hn::LoadU(d, first); });
    }
    const auto overlap = hn::FirstN(d, width<T> - (run - width<T>));
    fold_shortened(out, fresh, in, rows, run, looks_ahead, [&](const T* first) HWY_ATTR {
      const auto rest = hn::IfThenElse(overlap, none, hn::LoadU(d, first + run - width<T>));
      return combine<how>(hn::LoadU(d, first), rest);
    });
  }

  static HWY_INLINE void fold_runs(T* out, bool fresh, const T* in, int rows, int run,
                                   bool looks_ahead) {
    if (run <= 2 * width<T>) return fold_short_runs(out, fresh, in, rows, run, looks_ahead);
    const int rest = run % width<T>;
    std::array<T, width<T> * width<T>> shortened;
    for (int first = 0; first < rows; first += width<T>) {
      const int count = HWY_MIN(rows - first, width<T>);
      for (int row = 0; row < count; ++row, in += run) {
        auto lanes = hn::Set(d, neutral);
        if (rest > 0) lanes = hn::LoadNOr(lanes, d, in + run - rest, rest);
        hn::StoreU(merge(lanes, in, run / width<T>, width<T>, looks_ahead), d,
                   &shortened[row * width<T>]);
      }
      fold_short_runs(out + first, fresh, shortened.data(), count, width<T>);
    }
  }
};

template <class T>
Fold fold_of(Combine how) {
  using Wrapping = std::conditional_t<hwy::IsFloat<T>(), T, hwy::MakeUnsigned<T>>;
  switch (how) {
    case Combine::sum: return Folder<Combine::sum, Wrapping>::fold;
    case Combine::prod: return Folder<Combine::prod, Wrapping>::fold;
    case Combine::min: return Folder<Combine::min, T>::fold;
    default: return Folder<Combine::max, T>::fold;
  }
}

Fold find_fold(Combine how, ir::Type type) {
  switch (type) {
    case ir::Type::i32: return fold_of<std::int32_t>(how);
    case ir::Type::u32: return fold_of<std::uint32_t>(how);
    case ir::Type::i64: return fold_of<std::int64_t>(how);
    case ir::Type::u64: return fold_of<std::uint64_t>(how);
    case ir::Type::f32: return fold_of<float>(how);
    default: return fold_of<double>(how);
  }
}

}  // namespace
}  // namespace tercet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::cpu {

Fold fold_function(ir::Combine how, ir::Type type) { return TERCET_DISPATCH(find_fold)(how, type); }

}  // namespace tercet::cpu
#endif
