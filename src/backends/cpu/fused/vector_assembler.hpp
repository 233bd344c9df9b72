// What the assemblers of chains share: their registers, and the links that are one instruction.
//
// The instructions give the bits of those that Highway gives the interpreter's kernels. A boolean
// is a lane of ones or of zeros in a register, and a bit in memory.
#pragma once

#include <xbyak/xbyak.h>

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/fused/chain.hpp"

namespace tercet::cpu {

class VectorAssembler : public Xbyak::CodeGenerator {
 public:
  using Vector = Xbyak::Xmm;

  /// The registers of one link. The result's may be that of the first argument.
  struct Operands {
    int result = 0;
    std::array<int, 3> arguments = {};
    /// With AVX-512, what a comparison gives and `select` takes in place of a vector: 1 to 4.
    int mask = 1;
    /// With AVX2, whether what `to_half` gives or `from_half` takes lies as in memory.
    bool is_packed = false;
  };

  /// Of every vector. They fill a register with the chain's widest type.
  [[nodiscard]] int lanes() const { return lanes_; }

  /// The four registers from this one up hold no value from one link to the next. Argument `i`, if
  /// it is a scalar, comes in the `i`th of them; a link with up to two may overwrite the last two.
  [[nodiscard]] int first_temporary() const { return first_temporary_; }

  [[nodiscard]] Vector vector(int index, ir::Type type) const {
    return with_lanes_of(index, type == Type::boolean ? boolean_bits_ : bit_width(type));
  }

  void broadcast(const Vector& to, ir::Type type, const Xbyak::Address& from) {
    bit_width(type) == 64 ? vpbroadcastq(to, from) : vpbroadcastd(to, from);
  }

  /// Widens an operand's narrow elements.
  void load_directly(const Vector& to, DType dtype, const Xbyak::Address& from) {
    if (is_signed_integer(dtype)) return dtype == int8 ? vpmovsxbd(to, from) : vpmovsxwd(to, from);
    itemsize(dtype) == 1 ? vpmovzxbd(to, from) : vpmovzxwd(to, from);
  }

 protected:
  using Op = ir::Op;
  using Type = ir::Type;

  struct Registers {
    int count;
    int lanes;
    int boolean_bits;  ///< Of a lane.
  };

  enum Predicate : std::uint8_t {
    equal = 0,
    less = 1,
    less_or_equal = 2,
    unequal = 4,
    not_less = 5
  };

  /// With the bit that keeps rounding from raising a flag.
  enum Rounding : std::uint8_t { nearest = 0, to_even = 8, down = 9, up = 10, to_zero = 11 };

  VectorAssembler(std::span<std::uint8_t> buffer, Registers registers)
      : CodeGenerator(buffer.size(), buffer.data()),
        lanes_(registers.lanes),
        first_temporary_(registers.count - 4),
        boolean_bits_(registers.boolean_bits) {}

  static Predicate predicate_of(Op op) {
    if (op == Op::equal || op == Op::not_equal) return op == Op::equal ? equal : unequal;
    return op == Op::less ? less : less_or_equal;
  }

  static Rounding rounding_of(Op op) {
    if (op == Op::floor || op == Op::ceil) return op == Op::floor ? down : up;
    return op == Op::trunc ? to_zero : to_even;
  }

  [[nodiscard]] Vector with_lanes_of(int index, int bits) const {
    if (lanes_ * bits == 512) return Xbyak::Zmm(index);
    return lanes_ * bits == 256 ? Xbyak::Ymm(index) : Vector(index);
  }

  [[nodiscard]] Vector spare(int which, Type type = Type::u32) const {
    return vector(first_temporary_ + 2 + which, type);
  }

  /// A spare for float16.
  [[nodiscard]] Vector halves() const { return with_lanes_of(spare(0).getIdx(), 16); }

  void copy(const Vector& d, const Vector& a) {
    if (d.getIdx() != a.getIdx()) vmovaps(d, a);
  }

  /// The extremes are `b` if either is NaN.
  void on_floats(Op op, bool wide, const Vector& d, const Vector& a, const Vector& b,
                 const Vector& c) {
    switch (op) {
      case Op::add: return wide ? vaddpd(d, a, b) : vaddps(d, a, b);
      case Op::subtract: return wide ? vsubpd(d, a, b) : vsubps(d, a, b);
      case Op::multiply: return wide ? vmulpd(d, a, b) : vmulps(d, a, b);
      case Op::divide: return wide ? vdivpd(d, a, b) : vdivps(d, a, b);
      case Op::sqrt: return wide ? vsqrtpd(d, a) : vsqrtps(d, a);
      case Op::minimum: return wide ? vminpd(d, a, b) : vminps(d, a, b);
      case Op::maximum: return wide ? vmaxpd(d, a, b) : vmaxps(d, a, b);
      default: copy(d, a); return wide ? vfmadd213pd(d, b, c) : vfmadd213ps(d, b, c);
    }
  }

  void on_integers(Op op, Type type, const Vector& d, const Vector& a, const Vector& b) {
    const bool wide = bit_width(type) == 64;
    switch (op) {
      case Op::add: return wide ? vpaddq(d, a, b) : vpaddd(d, a, b);
      case Op::subtract: return wide ? vpsubq(d, a, b) : vpsubd(d, a, b);
      case Op::multiply: return wide ? vpmullq(d, a, b) : vpmulld(d, a, b);
      case Op::abs: return wide ? vpabsq(d, a) : vpabsd(d, a);
      case Op::leading_zeros: return vplzcntd(d, a);
      case Op::shift_left: return wide ? vpsllvq(d, a, b) : vpsllvd(d, a, b);
      case Op::shift_right:
        if (is_signed(type)) return wide ? vpsravq(d, a, b) : vpsravd(d, a, b);
        return wide ? vpsrlvq(d, a, b) : vpsrlvd(d, a, b);
      case Op::minimum:
        if (is_signed(type)) return wide ? vpminsq(d, a, b) : vpminsd(d, a, b);
        return wide ? vpminuq(d, a, b) : vpminud(d, a, b);
      default:
        if (is_signed(type)) return wide ? vpmaxsq(d, a, b) : vpmaxsd(d, a, b);
        return wide ? vpmaxuq(d, a, b) : vpmaxud(d, a, b);
    }
  }

  /// Leaves the high halves of the odd lanes' products in place in `d`, and those of the even
  /// lanes' in the odd lanes of the first spare. The processor multiplies even lanes into 64 bits.
  void multiply_widely(const Vector& d, const Vector& a, const Vector& b) {
    vpmuludq(spare(0), a, b);
    const bool is_scalar = b.getIdx() >= first_temporary_;
    if (!is_scalar) vpshufd(spare(1), b, odd_to_even);
    vpshufd(d, a, odd_to_even);
    vpmuludq(d, d, is_scalar ? b : spare(1));
  }

  void convert(const Vector& d, Type to, const Vector& a, Type from) {
    const bool single = (is_float(to) ? to : from) == Type::f32;
    if (is_float(to) && is_float(from)) return single ? vcvtpd2ps(d, a) : vcvtps2pd(d, a);
    if (is_float(to)) {
      switch (from) {
        case Type::i32: return single ? vcvtdq2ps(d, a) : vcvtdq2pd(d, a);
        case Type::u32: return single ? vcvtudq2ps(d, a) : vcvtudq2pd(d, a);
        case Type::i64: return single ? vcvtqq2ps(d, a) : vcvtqq2pd(d, a);
        default: return single ? vcvtuqq2ps(d, a) : vcvtuqq2pd(d, a);
      }
    }
    if (is_float(from)) {
      switch (to) {
        case Type::i32: return single ? vcvttps2dq(d, a) : vcvttpd2dq(d, a);
        case Type::u32: return single ? vcvttps2udq(d, a) : vcvttpd2udq(d, a);
        case Type::i64: return single ? vcvttps2qq(d, a) : vcvttpd2qq(d, a);
        default: return single ? vcvttps2uqq(d, a) : vcvttpd2uqq(d, a);
      }
    }
    if (bit_width(to) == 32) return vpmovqd(d, a);
    is_signed(from) ? vpmovsxdq(d, a) : vpmovzxdq(d, a);
  }

  static constexpr std::uint8_t odd_to_even = 0xF5;

 private:
  int lanes_;
  int first_temporary_;
  int boolean_bits_;
};

}  // namespace tercet::cpu
