// Quotients and square roots by multiplications, which spare the divider and give its very bits.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/fused/avx512_assembler.hpp"

namespace tercet::cpu {

/// Each sequence takes some copies of a link, and leaves them to the divider if any lane is
/// extreme.
class SparingAssembler : public Avx512Assembler {
 public:
  using Avx512Assembler::Avx512Assembler;

  /// The room for what `divide_by_scalar` has to know of a divisor.
  static constexpr int divisor_bytes = 32;

  void prepare_divisor(ir::Type type, const Vector& divisor, const Xbyak::RegExp& record) {
    const bool wide = type == Type::f64;
    const int fraction_bits = wide ? 52 : 23;
    const std::uint64_t quarter = wide ? 512 : 64;  // Of the exponents.
    const Vector head = spare(0, type);
    const Vector tail = spare(1, type);
    mov(rax, ((2 * quarter) - 1) << fraction_bits);  // 1.0
    wide ? vpbroadcastq(tail, rax) : vpbroadcastd(tail, eax);
    wide ? vdivpd(head, tail, divisor) : vdivps(head, tail, divisor);
    wide ? vfnmadd231pd(tail, head, divisor) : vfnmadd231ps(tail, head, divisor);
    wide ? vmulpd(tail, tail, head) : vmulps(tail, tail, head);
    vmovq(qword[record + inverse_head], Xbyak::Xmm(head.getIdx()));
    vmovq(qword[record + inverse_tail], Xbyak::Xmm(tail.getIdx()));
    mov(rax, quarter << fraction_bits);
    mov(qword[record + exponent_shift], rax);
    // No dividend passes the test unless the divisor is in the middle quarter of the exponents.
    vmovq(rax, Xbyak::Xmm(divisor.getIdx()));
    shr(rax, fraction_bits);
    sub(eax, 3 * quarter / 2);
    test(eax, 3 * quarter);
    sete(al);
    movzx(eax, al);
    shl(rax, bit_width(type) - 2);
    mov(qword[record + tested_bit], rax);
  }

  /// Correctly rounded quotients in a third of the divider's time. The product with an inverse of
  /// twice the precision is within an ulp, and by Markstein's theorem one correction by the exact
  /// remainder then rounds it right. That needs every step to stay clear of the ends of the range,
  /// so the divider takes over unless all dividends are in the middle half of the exponents.
  void divide_by_scalar(ir::Type type, std::span<const Operands> copies,
                        const Xbyak::RegExp& record) {
    const bool wide = type == Type::f64;
    const Vector divisor = vector(copies.front().arguments[1], type);
    const Vector inverse = vector(first_temporary(), type);
    const Vector rough = spare(0, type);
    Xbyak::Label extreme;
    Xbyak::Label done;
    for (const Operands& operands : copies) {
      const Vector shifted = spare(&operands == copies.data() ? 0 : 1, type);
      const Vector a = vector(operands.arguments[0], type);
      const Xbyak::Address shift = ptr_b[record + exponent_shift];
      wide ? vpaddq(shifted, a, shift) : vpaddd(shifted, a, shift);
      if (&operands != copies.data()) vpandd(rough, rough, shifted);
    }
    const Xbyak::Address bit = ptr_b[record + tested_bit];
    wide ? vptestnmq(spare_mask_, rough, bit) : vptestnmd(spare_mask_, rough, bit);
    kortestw(spare_mask_, spare_mask_);
    jnz(extreme, T_NEAR);
    broadcast(inverse, type, ptr[record + inverse_head]);
    for (const Operands& operands : copies) {
      const Vector d = vector(operands.result, type);
      const Vector a = vector(operands.arguments[0], type);
      const Xbyak::Address tail = ptr_b[record + inverse_tail];
      wide ? vmulpd(rough, a, tail) : vmulps(rough, a, tail);
      wide ? vfmadd231pd(rough, a, inverse) : vfmadd231ps(rough, a, inverse);
      copy(d, a);
      wide ? vfnmadd231pd(d, rough, divisor) : vfnmadd231ps(d, rough, divisor);
      wide ? vfmadd213pd(d, inverse, rough) : vfmadd213ps(d, inverse, rough);
    }
    jmp(done, T_NEAR);
    L(extreme);
    for (const Operands& operands : copies) compute({{Op::divide, type, type}}, operands);
    L(done);
  }

  /// The record that `take_root` reads: the bits of 0.5, of 2^-64, and from there up to infinity.
  static constexpr std::array<std::uint64_t, 3> root_record = {0x3F000000, 0x1F800000, 0x60000000};

  /// Correctly rounded float32 roots in a third of the divider's time. One of Goldschmidt's steps
  /// refines the root and half its inverse, and the exact remainder then corrects the root. That
  /// rounds right for every significand and every estimate within the 2^-14 that AVX-512 promises,
  /// as trying them all shows. The remainder of a tiny number would underflow.
  void take_root(std::span<const Operands> copies, const Xbyak::RegExp& record) {
    const Vector half = vector(first_temporary(), Type::f32);
    const Vector root = vector(first_temporary() + 1, Type::f32);
    const Vector inverse = spare(0);
    const Vector error = spare(1);
    Xbyak::Label extreme;
    Xbyak::Label done;
    for (const Operands& operands : copies) {
      const Vector excess = spare(&operands == copies.data() ? 0 : 1);
      vpsubd(excess, vector(operands.arguments[0], Type::f32), ptr_b[record + least_radicand]);
      if (&operands != copies.data()) vpmaxud(spare(0), spare(0), excess);
    }
    vpcmpud(spare_mask_, spare(0), ptr_b[record + radicand_range], not_less);
    kortestw(spare_mask_, spare_mask_);
    jnz(extreme, T_NEAR);
    broadcast(half, Type::f32, ptr[record + one_half]);
    for (const Operands& operands : copies) {
      const Vector d = vector(operands.result, Type::f32);
      const Vector a = vector(operands.arguments[0], Type::f32);
      vrsqrt14ps(inverse, a);
      vmulps(root, a, inverse);
      vmulps(inverse, inverse, half);
      copy(error, half);
      vfnmadd231ps(error, root, inverse);
      vfmadd231ps(root, root, error);
      vfmadd231ps(inverse, inverse, error);
      copy(d, a);
      vfnmadd231ps(d, root, root);
      vfmadd213ps(d, inverse, root);
    }
    jmp(done, T_NEAR);
    L(extreme);
    for (const Operands& operands : copies) compute({{Op::sqrt, Type::f32, Type::f32}}, operands);
    L(done);
  }

 private:
  /// Where each fact lies in the record of a divisor.
  static constexpr int inverse_head = 0;
  static constexpr int inverse_tail = 8;
  static constexpr int exponent_shift = 16;
  static constexpr int tested_bit = 24;

  /// The same for `root_record`.
  static constexpr int one_half = 0;
  static constexpr int least_radicand = 8;
  static constexpr int radicand_range = 16;
};

}  // namespace tercet::cpu
