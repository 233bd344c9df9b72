// The AVX2 instructions for each link of a chain. Where AVX-512 has one, it may take several.
#pragma once

#include <map>
#include <utility>

#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/fused/vector_assembler.hpp"
#include "kernel/builder.hpp"

namespace tercet::cpu {

/// A boolean is as wide as the chain's widest lanes, which most of its comparisons take.
class Avx2Assembler : public VectorAssembler {
 public:
  static constexpr bool has_masks = false;

  /// `is_wide` tells whether any link is of 64 bits.
  Avx2Assembler(std::span<std::uint8_t> buffer, bool is_wide)
      : VectorAssembler(
            buffer, {.count = 16, .lanes = is_wide ? 4 : 8, .boolean_bits = is_wide ? 64 : 32}) {}

  /// False for the operations whose sequences would be too long for two spare registers.
  static bool can_compute(const Operation& operation) {
    const auto [op, type, from] = operation;
    if (op != Op::convert) return op != Op::leading_zeros;
    if (is_float(type) == is_float(from)) return true;
    return is_float(type) ? bit_width(from) == 32 : type == Type::i32;
  }

  /// The first instructions of the function, and the last.
  void open() { push(rbx); }
  void close() {
    pop(rbx);
    ret();
    while (getSize() % sizeof(Pattern) != 0) int3();
    for (auto& [pattern, label] : patterns_) {
      L(label);
      for (const std::uint64_t bits : pattern) dq(bits);
    }
  }

  /// Four lanes take half a byte, from `first_bit` on.
  void load_booleans(const Vector& to, const Xbyak::Address& from, int first_bit) {
    const std::uint64_t bit = std::uint64_t{1} << first_bit;
    const Xbyak::Address own_bits =
        lanes() == 4 ? constant({bit, 2 * bit, 4 * bit, 8 * bit})
                     : constant({0x2'00000001, 0x8'00000004, 0x20'00000010, 0x80'00000040});
    vpbroadcastb(to, from);
    vpand(to, to, own_bits);
    lanes() == 4 ? vpcmpeqq(to, to, own_bits) : vpcmpeqd(to, to, own_bits);
  }

  /// The lower half of a byte has to be stored first.
  void store_booleans(const Xbyak::Address& to, const Vector& from, int first_bit) {
    lanes() == 4 ? vmovmskpd(ebx, from) : vmovmskps(ebx, from);
    if (first_bit == 0) return mov(to, bl);
    shl(ebx, first_bit);
    or_(to, bl);
  }

  /// Stores the low `bits` of each lane, past the caches if it `streams` and can.
  void store_narrowly(const Xbyak::Address& to, int bits, const Vector& from, bool streams) {
    store_packed(to, bits, narrow(from, bits), streams);
  }

  void store_packed(const Xbyak::Address& to, int bits, const Vector& from, bool streams) {
    const Vector low(from.getIdx());
    if (lanes() * bits == 128) return streams ? vmovntps(to, low) : vmovups(to, low);
    lanes() * bits == 64 ? vmovq(to, low) : vmovd(to, low);
  }

  void load_packed_halves(const Vector& to, const Xbyak::Address& from) {
    const Vector low(to.getIdx());
    lanes() == 8 ? vmovups(low, from) : vmovq(low, from);
  }

  void compute(const Link& link, const Operands& operands) {
    const auto [op, type, from] = link.operation;
    const Vector d = vector(operands.result, type);
    const Vector a = vector(operands.arguments[0], from);
    const Vector b = vector(operands.arguments[1], from);
    const Vector c = vector(operands.arguments[2], from);
    const bool wide = bit_width(from) == 64;
    switch (op) {
      case Op::read: return copy(d, a);
      case Op::bit_and: return vpand(d, a, b);
      case Op::bit_or: return vpor(d, a, b);
      case Op::bit_xor: return vpxor(d, a, b);
      case Op::equal:
      case Op::not_equal:
      case Op::less:
      case Op::less_equal:
        compare(op, from, vector(operands.result, from), a, b);
        if (!a.isYMM()) vpmovsxdq(d, vector(operands.result, from));
        return;
      case Op::select:
        if (d.isYMM()) return vblendvps(d, c, b, a);
        take_low_halves(spare(1), a);
        return vblendvps(d, c, b, spare(1));
      case Op::floor:
      case Op::ceil:
      case Op::trunc:
      case Op::round:
        return wide ? vroundpd(d, a, rounding_of(op)) : vroundps(d, a, rounding_of(op));
      case Op::minimum:
      case Op::maximum:
        if (!is_float(type) || link.immediate != 0) break;
        compare(Op::equal, type, spare(0, type), a, a);
        on_floats(op, wide, spare(1, type), a, b, c);
        return vblendvps(d, a, spare(1, type), spare(0, type));
      case Op::multiply_high:
        multiply_widely(d, a, b);
        vpshufd(spare(0), spare(0), odd_to_even);
        return vpblendd(d, d, spare(0), 0x55);
      case Op::convert:
        if (from == Type::u32 && is_float(type)) return convert_unsigned(d, type, a);
        if (wide && !is_float(from) && bit_width(type) == 32) return take_low_halves(d, a);
        return convert(d, type, a, from);
      case Op::lookup: return look_up(d, type, a, *link.table);
      case Op::from_half:
        return vcvtph2ps(d, operands.is_packed ? Vector(a.getIdx()) : narrow(a, 16));
      case Op::to_half:
        if (operands.is_packed) return vcvtps2ph(Vector(d.getIdx()), a, nearest);
        vcvtps2ph(halves(), a, nearest);
        return vpmovzxwd(d, halves());
      default: break;
    }
    if (is_float(from)) return on_floats(op, wide, d, a, b, c);
    wide ? on_wide_integers(op, from, d, a, b) : on_integers(op, from, d, a, b);
  }

 private:
  using Pattern = std::array<std::uint64_t, 4>;

  /// A vector that lies behind the code.
  Xbyak::Address constant(const Pattern& pattern) { return ptr[rip + patterns_[pattern]]; }
  Xbyak::Address in_each_lane(std::uint64_t bits, Type type = Type::u32) {
    const std::uint64_t word = repeated(bits, bit_width(type));
    return constant({word, word, word, word});
  }

  /// Packs the low `bits` of each lane into the first spare, which it gives.
  Vector narrow(const Vector& a, int bits) {
    const std::uint64_t low_bytes = bits == 8 ? 0x0C080400 : 0x0D0C0908'05040100;
    const Vector low(spare(0).getIdx());
    const Vector high(spare(1).getIdx());
    vpshufb(spare(0), a, constant({low_bytes, 0, low_bytes, 0}));
    if (lanes() == 8) {
      vextracti128(high, Xbyak::Ymm(low.getIdx()), 1);
      bits == 8 ? vpunpckldq(low, low, high) : vpunpcklqdq(low, low, high);
    }
    return low;
  }

  /// From 64 bits to 32. It needs only the last spare.
  void take_low_halves(const Vector& d, const Vector& a) {
    constexpr std::uint8_t even_of_both = 0x88;
    vextractf128(spare(1), Xbyak::Ymm(a.getIdx()), 1);
    vshufps(d, Vector(a.getIdx()), spare(1), even_of_both);
  }

  /// Gives lanes as wide as those of the arguments.
  void compare(Op op, Type type, const Vector& d, const Vector& a, const Vector& b) {
    const bool wide = bit_width(type) == 64;
    if (is_float(type))
      return wide ? vcmppd(d, a, b, predicate_of(op)) : vcmpps(d, a, b, predicate_of(op));
    if (op == Op::equal || op == Op::not_equal) {
      wide ? vpcmpeqq(d, a, b) : vpcmpeqd(d, a, b);
    } else {
      op == Op::less ? find_greater(type, d, b, a) : find_greater(type, d, a, b);
    }
    if (op == Op::not_equal || op == Op::less_equal) vpxor(d, d, in_each_lane(UINT32_MAX));
  }

  void find_greater(Type type, const Vector& d, Vector a, Vector b) {
    if (!is_signed(type)) {
      const Xbyak::Address sign = in_each_lane(std::uint64_t{1} << (bit_width(type) - 1), type);
      vpxor(spare(0, type), std::exchange(a, spare(0, type)), sign);
      vpxor(spare(1, type), std::exchange(b, spare(1, type)), sign);
    }
    bit_width(type) == 64 ? vpcmpgtq(d, a, b) : vpcmpgtd(d, a, b);
  }

  void on_wide_integers(Op op, Type type, const Vector& d, const Vector& a, const Vector& b) {
    const Vector first = spare(0, type);
    const Vector second = spare(1, type);
    // Negative numbers are complemented into the second spare; the first marks them.
    const auto complement = [&] {
      vpxor(first, first, first);
      vpcmpgtq(first, first, a);
      vpxor(second, a, first);
    };
    switch (op) {
      case Op::minimum:
      case Op::maximum:
        find_greater(type, first, a, b);
        return op == Op::minimum ? vblendvpd(d, a, b, first) : vblendvpd(d, b, a, first);
      case Op::abs: complement(); return vpsubq(d, second, first);
      case Op::shift_right:
        if (!is_signed(type)) break;
        complement();
        vpsrlvq(second, second, b);
        return vpxor(d, second, first);
      case Op::multiply:
        vpsrlq(first, a, 32);
        vpsrlq(second, b, 32);
        vpmuludq(first, first, b);
        vpmuludq(second, second, a);
        vpaddq(first, first, second);
        vpsllq(first, first, 32);
        vpmuludq(d, a, b);
        return vpaddq(d, d, first);
      default: break;
    }
    on_integers(op, type, d, a, b);
  }

  /// Each half of the bits is converted exactly, so that only their sum is rounded.
  void convert_unsigned(const Vector& d, Type type, const Vector& a) {
    vpsrld(spare(0), a, 16);
    vpand(spare(1), a, in_each_lane(0xFFFF));
    convert(spare(0, type), type, spare(0), Type::i32);
    convert(d, type, spare(1), Type::i32);
    const Xbyak::Address scale = in_each_lane(ir::literal_bits(type, 65536.0), type);
    type == Type::f64 ? vfmadd231pd(d, spare(0, type), scale) : vfmadd231ps(d, spare(0), scale);
  }

  /// A table that fits a vector of 32-bit lanes is shuffled, which is much faster than a gather.
  void look_up(const Vector& d, Type type, const Vector& wanted, const Constants& table) {
    const Vector index = spare(0);
    vpminud(index, wanted, in_each_lane(table.size - 1));
    mov(rax, reinterpret_cast<std::uintptr_t>(table.bytes.data()));
    if (bit_width(type) == 32 && table.size <= 8)
      return vpermd(Xbyak::Ymm(d.getIdx()), Xbyak::Ymm(index.getIdx()), ptr[rax]);
    const Vector all = spare(1, type);
    vpcmpeqd(all, all, all);
    vpxor(d, d, d);
    bit_width(type) == 64 ? vpgatherdq(d, ptr[rax + (index * 8)], all)
                          : vpgatherdd(d, ptr[rax + (index * 4)], all);
  }

  std::map<Pattern, Xbyak::Label> patterns_;
};

}  // namespace tercet::cpu
