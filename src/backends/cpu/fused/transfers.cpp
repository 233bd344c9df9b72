// The kernels that move lanes between operands and registers. `M` is the integer type that holds
// an element's bits in memory, or those of one part of a complex element.
#include <cstdlib>

#include "backends/cpu/fused/frame.hpp"
#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fused/transfers.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tercet::cpu::HWY_NAMESPACE {
namespace {

/// The type of a register's lanes that hold `M`s.
template <class M>
using Lane =
    std::conditional_t<(sizeof(M) >= 4), M,
                       std::conditional_t<hwy::IsSigned<M>(), std::int32_t, std::uint32_t>>;

template <class M>
HWY_INLINE Vector<Lane<M>> load_widened(const M* in) {
  const auto stored = hn::LoadU(hn::Rebind<M, Tag<Lane<M>>>(), in);
  if constexpr (sizeof(M) >= 4)
    return stored;
  else
    return hn::PromoteTo(Tag<Lane<M>>(), stored);
}

template <class M>
HWY_INLINE void store_narrowed(Vector<Lane<M>> lanes, M* out) {
  const hn::Rebind<M, Tag<Lane<M>>> stored;
  if constexpr (sizeof(M) >= 4)
    hn::StoreU(lanes, stored, out);
  else
    hn::StoreU(hn::TruncateTo(stored, lanes), stored, out);
}

template <class T>
HWY_INLINE void write_scalar(Register& result, T value) {
  hn::Store(hn::Set(Tag<T>(), value), Tag<T>(), result.write_scalar<T>());
}

/// The result's room, with zeros past the tile's points: stale bits there could be subnormal
/// numbers, on which some processors are very slow.
template <class T>
HWY_INLINE T* write_padded(Register& result, const Tile& tile) {
  T* out = result.write_lanes<T>();
  for (int lane = tile.count / width<T> * width<T>; lane < tile.lanes; lane += width<T>) {
    hn::StoreU(hn::Zero(Tag<T>()), Tag<T>(), out + lane);
  }
  return out;
}

/// Reads one run. It may overrun `out` by a vector, and reads no element outside the run.
template <class M>
HWY_INLINE void read_run(Lane<M>* out, const M* in, int length, std::int64_t stride) {
  const Tag<Lane<M>> d;
  constexpr int lanes = width<Lane<M>>;
  int i = 0;
  if (stride == 0) {
    for (const auto repeated = hn::Set(d, *in); i < length; i += lanes) {
      hn::StoreU(repeated, d, out + i);
    }
  } else if (stride == 1) {
    for (; i + lanes <= length; i += lanes) hn::StoreU(load_widened(in + i), d, out + i);
    if constexpr (sizeof(M) >= 4) {
      if (i < length) hn::StoreU(hn::LoadN(d, in + i, length - i), d, out + i);
      return;
    }
  } else if (stride == -1) {
    for (; i + lanes <= length; i += lanes) {
      hn::StoreU(hn::Reverse(d, load_widened(in - i - (lanes - 1))), d, out + i);
    }
  } else if (stride == 2) {
    for (; i + lanes < length; i += lanes) {
      const auto even =
          hn::ConcatEven(d, load_widened(in + (2 * i) + lanes), load_widened(in + (2 * i)));
      hn::StoreU(even, d, out + i);
    }
  }
#pragma GCC unroll 4
  for (; i < length; ++i) out[i] = in[i * stride];  // NOLINT(bugprone-signed-char-misuse)
}

/// `out[c * out_stride + r] = in[r * in_stride + c]` for a square with sides of 16 bytes.
template <class T>
HWY_INLINE void transpose_square(T* out, std::int64_t out_stride, const T* in,
                                 std::int64_t in_stride) {
  const hn::Full128<T> d;
  const auto first = hn::LoadU(d, in);
  const auto second = hn::LoadU(d, in + in_stride);
  if constexpr (sizeof(T) == 8) {
    hn::StoreU(hn::InterleaveLower(d, first, second), d, out);
    hn::StoreU(hn::InterleaveUpper(d, first, second), d, out + out_stride);
  } else {
    const auto third = hn::LoadU(d, in + (2 * in_stride));
    const auto fourth = hn::LoadU(d, in + (3 * in_stride));
    const auto left_even = hn::InterleaveLower(d, first, third);
    const auto left_odd = hn::InterleaveLower(d, second, fourth);
    const auto right_even = hn::InterleaveUpper(d, first, third);
    const auto right_odd = hn::InterleaveUpper(d, second, fourth);
    hn::StoreU(hn::InterleaveLower(d, left_even, left_odd), d, out);
    hn::StoreU(hn::InterleaveUpper(d, left_even, left_odd), d, out + out_stride);
    hn::StoreU(hn::InterleaveLower(d, right_even, right_odd), d, out + (2 * out_stride));
    hn::StoreU(hn::InterleaveUpper(d, right_even, right_odd), d, out + (3 * out_stride));
  }
}

/// Reads a plane whose runs lie side by side in memory, in the order of memory.
template <class M>
void read_transposed(Lane<M>* out, const M* in, const Patch& patch) {
  const int length = patch.lengths[0];
  const int runs = patch.lengths[1];
  const std::int64_t stride = patch.strides[0];
  const std::int64_t spacing = patch.strides[1];
  int squared_length = 0;
  int squared_runs = 0;
  if constexpr (sizeof(M) >= 4) {
    constexpr int side = 16 / sizeof(M);
    if (spacing == 1) {
      squared_length = length - (length % side);
      squared_runs = runs - (runs % side);
    }
    for (int i = 0; i < squared_length; i += side) {
      for (int run = 0; run < squared_runs; run += side) {
        transpose_square(out + (run * length) + i, length, in + (i * stride) + run, stride);
      }
    }
  }
  for (int i = squared_runs == runs ? squared_length : 0; i < length; ++i) {
    for (int run = i < squared_length ? squared_runs : 0; run < runs; ++run) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse)
      out[(run * length) + i] = in[(i * stride) + (run * spacing)];
    }
  }
}

/// Whether the runs are better visited across than along.
bool is_transposed(const Patch& patch) {
  return patch.lengths[1] >= 4 && patch.strides[1] != 0 &&
         std::abs(patch.strides[1]) < std::abs(patch.strides[0]);
}

template <class M>
HWY_NOINLINE void read_planes(Lane<M>* out, const M* memory, const Patch& patch, int count) {
  const int length = patch.lengths[0];
  const int runs = patch.lengths[1];
  const std::int64_t stride = patch.strides[0];
  const std::int64_t spacing = patch.strides[1];
  for (int plane = 0; plane * length * runs < count; ++plane, out += length * runs) {
    const M* in = memory + patch.plane(plane);
    if (is_transposed(patch)) {
      read_transposed(out, in, patch);
    } else {
      for (int run = 0; run < runs; ++run) {
        read_run(out + (run * length), in + (run * spacing), length, stride);
      }
    }
  }
}

/// Makes `result` the elements of `patch`. Those up to `end` may be read.
template <class M>
HWY_INLINE void read_patch(Register& result, const Tile& tile, const M* memory, std::int64_t end,
                           const Patch& patch) {
  if (patch.is_one_element()) {
    write_scalar<Lane<M>>(result, memory[patch.offset]);
  } else if (sizeof(M) >= 4 && patch.is_contiguous() && patch.offset + tile.lanes <= end) {
    result.refer_to(memory + patch.offset);
  } else {
    read_planes(write_padded<Lane<M>>(result, tile), memory, patch, tile.count);
  }
}

template <class M>
std::int64_t elements_in(const Buffer& buffer) {
  return buffer.bytes / std::int64_t{sizeof(M)};
}

template <class M, int parts>
const Step* load(const Step* step, Frame& frame) {
  const Buffer& buffer = frame.buffer(step);
  read_patch(frame.result(step), frame.tile, static_cast<const M*>(buffer.handle),
             elements_in<M>(buffer), frame.patch(step, parts));
  return step + 1;
}

template <class T>
const Step* expand(const Step* step, Frame& frame) {
  const Register& rows = frame.argument(step, 0);
  const RowLayout layout = frame.tile.layout;
  Patch patch(0);
  if (!rows.is_scalar() && layout.rows > 1) {
    if (layout.run > 1) patch.extend(layout.run, 0);
    patch.extend(layout.rows, 1);
    if (layout.slabs > 1) patch.extend(layout.slabs, 0);
  }
  read_patch(frame.result(step), frame.tile, rows.as<T>(), frame.tile.lanes, patch);
  return step + 1;
}

/// Writes the position of each lane. It may overrun `out` by a vector.
template <class T>
HWY_NOINLINE void write_positions(T* out, const Patch& patch, int count) {
  const Tag<T> d;
  const int length = patch.lengths[0];
  const int runs = patch.lengths[1];
  const auto spacing = hn::Set(d, static_cast<T>(patch.strides[1]));
  const auto ramp = hn::Mul(hn::Iota(d, 0), hn::Set(d, static_cast<T>(patch.strides[0])));
  const auto leap = hn::Set(d, static_cast<T>(patch.strides[0] * width<T>));
  for (int plane = 0; plane * length * runs < count; ++plane) {
    auto start = hn::Add(ramp, hn::Set(d, static_cast<T>(patch.plane(plane))));
    for (int run = 0; run < runs; ++run, out += length, start = hn::Add(start, spacing)) {
      auto positions = start;
      for (int i = 0; i < length; i += width<T>, positions = hn::Add(positions, leap)) {
        hn::StoreU(positions, d, out + i);
      }
    }
  }
}

template <class T>
const Step* position(const Step* step, Frame& frame) {
  const Patch patch = frame.patch(step);
  if (patch.is_one_element()) {
    write_scalar(frame.result(step), static_cast<T>(patch.offset));
  } else {
    write_positions(write_padded<T>(frame.result(step), frame.tile), patch, frame.tile.count);
  }
  return step + 1;
}

/// Copies the lanes in which `condition`, which is no scalar, holds, and clears the others.
template <class T>
HWY_NOINLINE void copy_where(T* out, const T* in, const Register& condition, int lanes) {
  const Tag<T> d;
  const auto* words = condition.as<std::uint64_t>();
  for (int block = 0; block < lanes; block += block_lanes) {
    const std::uint64_t word = *words++;
#pragma GCC unroll 4
    for (int lane = 0; lane < block_lanes; lane += width<T>) {
      const auto mask = mask_from_bits(d, word >> lane);
      hn::StoreU(hn::IfThenElseZero(mask, hn::LoadU(d, in + block + lane)), d, out + block + lane);
    }
  }
}

/// `out` may be `places`. Hardware gathers are no faster than this on most processors.
template <class M, class Index>
HWY_NOINLINE void gather(Lane<M>* out, const M* memory, const Index* places, int count) {
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i)
    out[i] = memory[places[i]];  // NOLINT(bugprone-signed-char-misuse)
}

/// Each lane's position in `patch`, plus `parts` times its displacement.
template <class Index>
HWY_NOINLINE std::int64_t* displaced_positions(const Frame& frame, const Patch& patch,
                                               const Register& displacements, int parts) {
  const Tag<std::int64_t> d;
  auto* places = reinterpret_cast<std::int64_t*>(frame.spares[0]);
  write_positions(reinterpret_cast<std::uint64_t*>(places), patch, frame.tile.count);
  const Index* in = displacements.as<Index>();
  const std::int64_t stride = displacements.stride;
  for (int lane = 0, count = frame.tile.count; lane < count; lane += width<std::int64_t>) {
    const auto given = hn::LoadU(hn::Rebind<Index, decltype(d)>(), in + (lane * stride));
    Vector<std::int64_t> wide;
    if constexpr (sizeof(Index) == 8)
      wide = given;
    else
      wide = hn::PromoteTo(d, given);
    if (parts == 2) wide = hn::Add(wide, wide);
    hn::Store(hn::Add(hn::Load(d, places + lane), wide), d, places + lane);
  }
  return places;
}

template <class M, int parts, class Index>
const Step* load_at(const Step* step, Frame& frame) {
  using T = Lane<M>;
  const Tile& tile = frame.tile;
  const Register displacements = frame.argument(step, 0);
  const Register& condition = frame.argument(step, 1);
  Register& result = frame.result(step);
  if (find_lane(frame, condition, true) == tile.count) {
    write_scalar<T>(result, 0);
    return step + 1;
  }
  const bool is_masked = find_lane(frame, condition, false) < tile.count;
  const auto* memory = static_cast<const M*>(frame.buffer(step).handle);
  const std::int64_t end = elements_in<M>(frame.buffer(step));
  Patch patch = frame.patch(step, parts);

  // With one displacement this is a plain load, if the masked lanes are in the buffer too.
  Patch shifted = patch;
  if (displacements.is_scalar()) shifted.offset += std::int64_t{*displacements.as<Index>()} * parts;
  const Reach reach = shifted.reach();
  if (displacements.is_scalar() && reach.low >= 0 && reach.high < end) {
    read_patch(result, tile, memory, end, shifted);
  } else if (parts == 1 && !is_masked && !displacements.is_scalar() && patch.is_one_element()) {
    gather(result.write_lanes<T>(), memory + patch.offset, displacements.as<Index>(), tile.count);
  } else {
    std::int64_t* places = displaced_positions<Index>(frame, patch, displacements, parts);
    if (is_masked) copy_where(places, places, condition, tile.lanes);
    gather(write_padded<T>(result, tile), memory, places, tile.count);
  }
  if (is_masked) {
    const auto* lanes =
        reinterpret_cast<const T*>(spread(frame, result, 8 * sizeof(T), result.room));
    copy_where(result.write_lanes<T>(), lanes, condition, tile.lanes);
  }
  return step + 1;
}

template <class M>
HWY_INLINE void write_run(M* out, const Lane<M>* in, int length, std::int64_t stride) {
  const Tag<Lane<M>> d;
  constexpr int lanes = width<Lane<M>>;
  if (stride == 1 && length >= lanes) {
    for (int i = 0; i < length - lanes; i += lanes) store_narrowed(hn::LoadU(d, in + i), out + i);
    store_narrowed(hn::LoadU(d, in + length - lanes), out + length - lanes);
    return;
  }
#pragma GCC unroll 4
  for (int i = 0; i < length; ++i) out[i * stride] = static_cast<M>(in[i]);
}

template <class M, int parts>
const Step* store(const Step* step, Frame& frame) {
  constexpr int shortest_streamed_run = 256 / sizeof(M);
  Register& value = frame.argument(step, 0);
  value.return_to_own_room();
  M* memory = static_cast<M*>(frame.buffer(step).handle);
  const Patch patch = frame.patch(step, parts);
  const auto* in =
      reinterpret_cast<const Lane<M>*>(spread(frame, value, 8 * sizeof(Lane<M>), frame.spares[0]));
  const bool is_there = static_cast<const void*>(in) == memory + patch.offset;
  if (is_there && sizeof(M) >= 4 && patch.is_contiguous()) return step + 1;

  const int length = patch.lengths[0];
  const std::int64_t stride = patch.strides[0];
  const bool streams = frame.streams && stride == 1 && length >= shortest_streamed_run;
  for (int plane = 0, count = frame.tile.count; plane * patch.plane_lanes() < count; ++plane) {
    M* out = memory + patch.plane(plane);
    for (int run = 0; run < patch.lengths[1]; ++run, in += length, out += patch.strides[1]) {
      if constexpr (sizeof(M) >= 4) {
        if (streams) {
          stream(out, in, length);
          continue;
        }
      }
      write_run(out, in, length, stride);
    }
  }
  return step + 1;
}

template <class M, int parts = 1>
Kernel kernel_of(Transfer transfer) {
  using Bits = hwy::MakeUnsigned<M>;
  switch (transfer) {
    case Transfer::load: return load<M, parts>;
    case Transfer::load_at_32: return load_at<M, parts, std::int32_t>;
    case Transfer::load_at_64: return load_at<M, parts, std::int64_t>;
    case Transfer::position: return position<Lane<Bits>>;
    case Transfer::expand: return expand<Lane<Bits>>;
    default: return store<Bits, parts>;
  }
}

Kernel find_kernel(Transfer transfer, DType dtype) {
  if (dtype == int8) return kernel_of<std::int8_t>(transfer);
  if (dtype == int16) return kernel_of<std::int16_t>(transfer);
  if (dtype == complex64) return kernel_of<std::uint32_t, 2>(transfer);
  switch (itemsize(dtype)) {
    case 1: return kernel_of<std::uint8_t>(transfer);
    case 2: return kernel_of<std::uint16_t>(transfer);
    case 4: return kernel_of<std::uint32_t>(transfer);
    case 8: return kernel_of<std::uint64_t>(transfer);
    default: return kernel_of<std::uint64_t, 2>(transfer);
  }
}

}  // namespace
}  // namespace tercet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::cpu {

Kernel transfer_kernel(Transfer transfer, DType dtype) {
  return TERCET_DISPATCH(find_kernel)(transfer, dtype);
}

}  // namespace tercet::cpu
#endif
