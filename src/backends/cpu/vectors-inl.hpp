// Small SIMD helpers. Like Highway's own headers, this one is included once for each target.
#if defined(TERCET_CPU_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_CPU_VECTORS_INL
#undef TERCET_CPU_VECTORS_INL
#else
#define TERCET_CPU_VECTORS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "kernel/instructions.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The target's widest vector of `T`, its tag and its number of lanes.
template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr int width = HWY_MAX_LANES_D(Tag<T>);

/// The mask whose lanes are the low bits of `bits`.
template <class D>
HWY_INLINE hn::Mask<D> mask_from_bits(D d, std::uint64_t bits) {
  return hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&bits));
}

/// Load and store the first `count` lanes, at full speed when that is all of them.
template <class T>
HWY_INLINE Vector<T> load_some(const T* source, int count) {
  return count == width<T> ? hn::LoadU(Tag<T>(), source) : hn::LoadN(Tag<T>(), source, count);
}
template <class T>
HWY_INLINE void store_some(Vector<T> lanes, T* destination, int count) {
  if (count == width<T>) {
    hn::StoreU(lanes, Tag<T>(), destination);
  } else {
    hn::StoreN(lanes, Tag<T>(), destination, count);
  }
}

/// `a` merged with `b`, lane by lane.
template <ir::Combine how, class V>
HWY_INLINE V combine(V a, V b) {
  if constexpr (how == ir::Combine::sum) {
    return hn::Add(a, b);
  } else if constexpr (how == ir::Combine::prod) {
    return hn::Mul(a, b);
  } else if constexpr (how == ir::Combine::replace) {
    return b;
  } else {
    const V extreme = how == ir::Combine::min ? hn::Min(a, b) : hn::Max(a, b);
    if constexpr (!hwy::IsFloat<hn::TFromV<V>>()) {
      return extreme;
    } else if constexpr (HWY_ARCH_X86) {  // Its instructions give `b` if either is NaN.
      return hn::IfThenElse(hn::IsNaN(a), a, extreme);
    } else {
      return hn::IfThenElse(hn::IsEitherNaN(a, b), hn::Add(a, b), extreme);
    }
  }
}

/// What `combine` can merge with any value and leave it as it was.
template <ir::Combine how, class T>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  if (how == ir::Combine::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (how == ir::Combine::max) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  return how == ir::Combine::prod ? T(1) : T(0);
}

/// Writes `count` elements past the caches, but for those that do not fill a cache line.
template <class T>
HWY_INLINE void stream(T* destination, const T* source, std::int64_t count) {
  constexpr int line = 64 / sizeof(T);
  const Tag<T> d;
  const auto misalignment = reinterpret_cast<std::uintptr_t>(destination) / sizeof(T) % line;
  std::int64_t i = HWY_MIN(static_cast<std::int64_t>((line - misalignment) % line), count);
  if (i > 0) std::memcpy(destination, source, i * sizeof(T));
  for (const std::int64_t last = count - ((count - i) % line); i < last; i += width<T>) {
    hn::Stream(hn::LoadU(d, source + i), d, destination + i);
  }
  if (i < count) std::memcpy(destination + i, source + i, (count - i) * sizeof(T));
}

}  // namespace tercet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
