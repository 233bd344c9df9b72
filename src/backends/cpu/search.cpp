#include "backends/cpu/search.hpp"

#include "backends/cpu/primitives.hpp"
#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/search.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::cpu::HWY_NAMESPACE {
namespace {

template <class T, bool descending>
std::int64_t search(const void* elements, std::int64_t count, const void* bound) {
  const Tag<T> d;
  const auto* in = static_cast<const T*>(elements);
  const T limit = *static_cast<const T*>(bound);
  const auto limits = hn::Set(d, limit);
  std::int64_t i = 0;
  for (; i + width<T> <= count; i += width<T>) {
    const auto lanes = hn::LoadU(d, in + i);
    const auto behind = descending ? hn::Le(lanes, limits) : hn::Ge(lanes, limits);
    if (!hn::AllTrue(d, behind)) return i + hn::FindKnownFirstTrue(d, hn::Not(behind));
  }
  while (i < count && (descending ? in[i] <= limit : in[i] >= limit)) ++i;
  return i;
}

Search find_search(DType dtype, bool descending) {
  Search found = nullptr;
  with_real_type(
      dtype, [&]<class T>(T /*type*/) { found = descending ? search<T, true> : search<T, false>; });
  return found;
}

}  // namespace
}  // namespace tercet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::cpu {

Search search_function(DType dtype, bool descending) {
  return TERCET_DISPATCH(find_search)(dtype, descending);
}

}  // namespace tercet::cpu
#endif
