// The AVX-512 instructions for each link of a chain.
#pragma once

#include "backends/cpu/fused/vector_assembler.hpp"

namespace tercet::cpu {

class Avx512Assembler : public VectorAssembler {
 public:
  static constexpr bool has_masks = true;

  /// `is_wide` tells whether any link is of 64 bits.
  Avx512Assembler(std::span<std::uint8_t> buffer, bool is_wide)
      : VectorAssembler(buffer, {.count = 32, .lanes = is_wide ? 8 : 16, .boolean_bits = 32}) {}

  /// The first instructions of the function, and the last.
  void open() {
    mov(eax, 0x5555);
    kmovw(even_lanes_, eax);
  }
  void close() { ret(); }

  void load_booleans(const Vector& to, const Xbyak::Address& from, int /*first_bit*/) {
    lanes() == 16 ? kmovw(spare_mask_, from) : kmovb(spare_mask_, from);
    vpmovm2d(to, spare_mask_);
  }

  void store_booleans(const Xbyak::Address& to, const Vector& from, int /*first_bit*/) {
    vpmovd2m(spare_mask_, from);
    lanes() == 16 ? kmovw(to, spare_mask_) : kmovb(to, spare_mask_);
  }

  /// Stores the low `bits` of each lane, past the caches if it `streams` and can.
  void store_narrowly(const Xbyak::Address& to, int bits, const Vector& from, bool streams) {
    const auto narrow = [&](const Xbyak::Operand& place) {
      bits == 8 ? vpmovdb(place, from) : vpmovdw(place, from);
    };
    if (!streams || lanes() * bits < 128) return narrow(to);
    const Vector narrowed = with_lanes_of(first_temporary(), bits);
    narrow(narrowed);
    vmovntps(to, narrowed);
  }

  void compute(const Link& link, const Operands& operands) {
    const auto [op, type, from] = link.operation;
    const Vector d = vector(operands.result, type);
    const Vector a = vector(operands.arguments[0], from);
    const Vector b = vector(operands.arguments[1], from);
    const Vector c = vector(operands.arguments[2], from);
    const Xbyak::Opmask mask(operands.mask);
    const bool wide = bit_width(from) == 64;
    switch (op) {
      case Op::read: return copy(d, a);
      case Op::bit_and: return vpandd(d, a, b);
      case Op::bit_or: return vpord(d, a, b);
      case Op::bit_xor: return vpxord(d, a, b);
      case Op::equal:
      case Op::not_equal:
      case Op::less:
      case Op::less_equal: return compare(mask, from, a, b, predicate_of(op));
      case Op::select: return wide ? vpblendmq(d | mask, c, b) : vpblendmd(d | mask, c, b);
      case Op::floor:
      case Op::ceil:
      case Op::trunc:
      case Op::round:
        return wide ? vrndscalepd(d, a, rounding_of(op)) : vrndscaleps(d, a, rounding_of(op));
      case Op::minimum:
      case Op::maximum:
        if (!is_float(type) || link.immediate != 0) break;
        compare(spare_mask_, type, a, a, equal);
        copy(d, a);
        return on_floats(op, wide, d | spare_mask_, a, b, c);
      case Op::multiply_high:
        multiply_widely(d, a, b);
        return vpshufd(d | even_lanes_, spare(0), odd_to_even);
      case Op::convert: return convert(d, type, a, from);
      case Op::lookup: return look_up(d, type, a, *link.table);
      case Op::from_half: vpmovdw(halves(), a); return vcvtph2ps(d, halves());
      case Op::to_half: vcvtps2ph(halves(), a, nearest); return vpmovzxwd(d, halves());
      default: break;
    }
    is_float(from) ? on_floats(op, wide, d, a, b, c) : on_integers(op, from, d, a, b);
  }

 protected:
  Xbyak::Opmask spare_mask_{5};

 private:
  void compare(const Xbyak::Opmask& mask, Type type, const Vector& a, const Vector& b,
               Predicate how) {
    switch (type) {
      case Type::f32: return vcmpps(mask, a, b, how);
      case Type::f64: return vcmppd(mask, a, b, how);
      case Type::i32: return vpcmpd(mask, a, b, how);
      case Type::i64: return vpcmpq(mask, a, b, how);
      case Type::u64: return vpcmpuq(mask, a, b, how);
      default: return vpcmpud(mask, a, b, how);
    }
  }

  /// A table that fits two vectors is shuffled, which is much faster than a gather.
  void look_up(const Vector& d, Type type, const Vector& wanted, const Constants& table) {
    const bool wide = bit_width(type) == 64;
    const Vector index = spare(0);
    mov(eax, table.size - 1);
    vpbroadcastd(index, eax);
    vpminud(index, index, wanted);
    mov(rax, reinterpret_cast<std::uintptr_t>(table.bytes.data()));
    if (table.size * bit_width(type) > 2 * 512) {
      kxnorw(spare_mask_, k0, k0);
      vpxord(d, d, d);
      return wide ? vpgatherdq(d | spare_mask_, ptr[rax + (index * 8)])
                  : vpgatherdd(d | spare_mask_, ptr[rax + (index * 4)]);
    }
    const Xbyak::Zmm entries(d.getIdx());
    const Xbyak::Zmm indices(index.getIdx());
    if (wide) vpmovzxdq(indices, index);
    vmovups(entries, ptr[rax]);
    wide ? vpermt2q(entries, indices, ptr[rax + 64]) : vpermt2d(entries, indices, ptr[rax + 64]);
  }

  Xbyak::Opmask even_lanes_{6};
};

}  // namespace tercet::cpu
