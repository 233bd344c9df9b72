#include "backends/webgpu/wgsl/library.hpp"

#include <array>
#include <span>
#include <utility>

namespace tercet::webgpu {
namespace {

// Each text defines one function, and comes before those that it calls. `$F` is a float type, `$U`
// the unsigned integer of its width, and `Format` gives the other words that start with `$`.

/// Four float32 numbers take the quick way together if their exponents are all moderate: within 64
/// of 0, or 32 for a divisor. Offset by the least of those, they leave the upper bits clear.
constexpr std::array<std::string_view, 4> quads = {
    R"(
fn divide_quad(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
  let dividends = any_bits((bitcast<vec4<u32>>(a) * 2u) - (63u << 24u));
  let divisors = any_bits((bitcast<vec4<u32>>(b) * 2u) - (95u << 24u));
  if (((dividends & 0x80000000u) | (divisors & 0xc0000000u)) == 0u) {
    return vec4(quotient_f32(a.x, b.x), quotient_f32(a.y, b.y), quotient_f32(a.z, b.z),
                quotient_f32(a.w, b.w));
  }
  return vec4(divide_f32(a.x, b.x), divide_f32(a.y, b.y), divide_f32(a.z, b.z),
              divide_f32(a.w, b.w));
})",
    R"(
fn sqrt_quad(x: vec4<f32>) -> vec4<f32> {
  if (any_bits(bitcast<vec4<u32>>(x) - (63u << 23u)) < (128u << 23u)) {
    return vec4(root_f32(x.x), root_f32(x.y), root_f32(x.z), root_f32(x.w));
  }
  return vec4(sqrt_f32(x.x), sqrt_f32(x.y), sqrt_f32(x.z), sqrt_f32(x.w));
})",
    R"(
fn any_bits(bits: vec4<u32>) -> u32 { return bits.x | bits.y | bits.z | bits.w; })",
    R"(
fn guard_quad(x: vec4<f32>) -> vec4<f32> {
  return bitcast<vec4<f32>>(bitcast<vec4<u32>>(x) + zero_u32);
})",
};

/// Vulkan allows its division 2.5 ULP, and any result for a divisor past 2^126.
constexpr std::string_view divide = R"(
fn divide_$F(a: $F, b: $F) -> $F {
  if (is_moderate_$F(magnitude_$F(a)) & is_moderate_$F(magnitude_$F(b))) {
    return quotient_$F(a, b);
  }
  let a_exponent = exponent_$F(a);
  let b_exponent = exponent_$F(b);
  let scaled = quotient_$F(with_exponent_$F(a, $BIAS), with_exponent_$F(b, $BIAS));
  let exponent = exponent_$F(scaled) + a_exponent - b_exponent;
  var bits = bitcast<$U>(with_exponent_$F(scaled, exponent));
  if ((exponent <= 0) | (a_exponent == 0) | (b_exponent == $TOP)) { bits = 0; }
  if ((exponent >= $TOP) | (a_exponent == $TOP) | (b_exponent == 0)) { bits = $INFINITY; }
  let indeterminate = (a_exponent == b_exponent) & ((a_exponent == 0) | (a_exponent == $TOP));
  if (indeterminate | is_nan_$F(a) | is_nan_$F(b)) { bits = $NAN; }
  return from_bits_$F(bits | ((bitcast<$U>(a) ^ bitcast<$U>(b)) & $SIGN));
})";

/// One step of Newton's method on the reciprocal, and one on the quotient.
constexpr std::string_view quotient = R"(
fn quotient_$F(a: $F, b: $F) -> $F {
  let estimate = guard_$F(1.0 / b);
  let reciprocal = guard_$F(fma(residual_$F(1.0, b, estimate), estimate, estimate));
  let first = guard_$F(a * reciprocal);
  return fma(residual_$F(a, b, first), reciprocal, first);
})";

constexpr std::string_view square_root = R"(
fn sqrt_$F(x: $F) -> $F {
  if (is_moderate_$F(bitcast<$U>(x))) { return root_$F(x); }
  let exponent = exponent_$F(x);
  let shift = (exponent - $BIAS) >> 1u;
  let scaled = root_$F(with_exponent_$F(x, exponent - 2 * shift));
  var bits = bitcast<$U>(with_exponent_$F(scaled, exponent_$F(scaled) + shift));
  if (exponent == $TOP) { bits = $INFINITY; }
  if (bitcast<$U>(x) > $INFINITY) { bits = $NAN; }
  if (exponent == 0) { bits = bitcast<$U>(x) & $SIGN; }
  return from_bits_$F(bits);
})";

/// Newton's method again. The first estimate of an f64 may be only as good as an f32.
constexpr std::string_view root = R"(
fn root_$F(x: $F) -> $F {
  let inverse = guard_$F(inverseSqrt(x));
  let slope = guard_$F(0.5 * inverse);
  var root = guard_$F(x * inverse);
  if ($DIGITS > 23u) {
    root = guard_$F(fma(residual_$F(x, root, root), slope, root));
    root = guard_$F(fma(residual_$F(x, root, root), slope, root));
  }
  return fma(residual_$F(x, root, root), slope, root);
})";

/// `c - a * b`, where the two nearly cancel.
constexpr std::string_view fused_residual = R"(
fn residual_$F(c: $F, a: $F, b: $F) -> $F { return fma(-a, b, c); })";

/// The same by Dekker's method: products of halves are exact.
constexpr std::string_view split_residual = R"(
fn residual_$F(c: $F, a: $F, b: $F) -> $F {
  let a_high = high_half_$F(a);
  let b_high = high_half_$F(b);
  let a_low = guard_$F(a - a_high);
  let b_low = guard_$F(b - b_high);
  let coarse = guard_$F(guard_$F(c - a_high * b_high) - a_high * b_low);
  return guard_$F(guard_$F(coarse - a_low * b_high) - a_low * b_low);
})";

/// Without AVX-512, lavapipe's own misround ties and all numbers past 2^24, and lose a zero's sign.
constexpr std::array<std::string_view, 2> wide_roundings = {
    R"(
fn round_$F(x: $F) -> $F {
  let size = magnitude_$F(x);
  let whole = guard_$F(guard_$F(from_bits_$F(size) + 0x1p52lf) - 0x1p52lf);
  let has_fraction = size < ($U($BIAS + $DIGITS) << $DIGITS);
  return from_bits_$F(select(size, bitcast<$U>(whole), has_fraction) | (bitcast<$U>(x) & $SIGN));
})",
    R"(
fn trunc_$F(x: $F) -> $F {
  return from_bits_$F(bitcast<$U>(floor(from_bits_$F(magnitude_$F(x)))) | (bitcast<$U>(x) & $SIGN));
})",
};

constexpr std::array<std::string_view, 12> basics = {
    R"(
fn high_half_$F(x: $F) -> $F {
  let cut = $DIGITS / 2u + 1u;
  return from_bits_$F(((bitcast<$U>(x) + ($U(1) << (cut - 1u))) >> cut) << cut);
})",
    R"(
fn is_moderate_$F(bits: $U) -> bool {
  return bits - ($U($BIAS - $BIAS / 3) << $DIGITS) < ($U(2 * ($BIAS / 3)) << $DIGITS);
})",
    R"(
fn with_exponent_$F(x: $F, exponent: i32) -> $F {
  return bitcast<$F>((magnitude_$F(x) & ~$INFINITY) | ($U(u32(exponent)) << $DIGITS));
})",
    R"(
fn exponent_$F(x: $F) -> i32 { return i32(u32(magnitude_$F(x) >> $DIGITS)); })",
    R"(
fn minimum_$F(a: $F, b: $F) -> $F {
  return select(from_bits_$F($NAN), min(a, b), ordered_$F(a, b));
})",
    R"(
fn maximum_$F(a: $F, b: $F) -> $F {
  return select(from_bits_$F($NAN), max(a, b), ordered_$F(a, b));
})",
    R"(
fn ordered_$F(a: $F, b: $F) -> bool { return !is_nan_$F(a) & !is_nan_$F(b); })",
    R"(
fn is_nan_$F(x: $F) -> bool { return magnitude_$F(x) > $INFINITY; })",
    R"(
fn negate_$F(x: $F) -> $F { return bitcast<$F>(bitcast<$U>(x) ^ $SIGN); })",
    R"(
fn magnitude_$F(x: $F) -> $U { return bitcast<$U>(x) & ~$SIGN; })",
    R"(
fn guard_$F(x: $F) -> $F { return from_bits_$F(bitcast<$U>(x)); })",
    R"(
fn from_bits_$F(bits: $U) -> $F { return bitcast<$F>(bits + zero_$U); })",
};

/// The built-in functions may lose the sign of a NaN.
constexpr std::string_view unpack_half = R"(
fn from_half(bits: u32) -> f32 {
  return from_bits_f32(bitcast<u32>(unpack2x16float(bits).x) | ((bits & 0x8000u) << 16u));
})";

constexpr std::string_view pack_half = R"(
fn to_half(x: f32) -> u32 {
  return pack2x16float(vec2(guard_f32(x), 0.0)) | ((bitcast<u32>(x) >> 16u) & 0x8000u);
})";

constexpr std::string_view widen_half = R"(
fn from_half(bits: u32) -> f32 {
  let size = bits & 0x7fffu;
  let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
  let magnitude = select(normal, bitcast<u32>(f32(size) * 0x1p-24f), size < 0x400u);
  return from_bits_f32(magnitude | ((bits & 0x8000u) << 16u));
})";

constexpr std::string_view narrow_to_half = R"(
fn to_half(x: f32) -> u32 {
  let size = magnitude_f32(x);
  let normal = min((size - 0x38000000u + 0xfffu + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);
  let subnormal = u32(round(bitcast<f32>(min(size, 0x38800000u)) * 0x1p24f));
  let magnitude = select(select(normal, subnormal, size < 0x38800000u), 0x7e00u, is_nan_f32(x));
  return magnitude | ((bitcast<u32>(x) >> 16u) & 0x8000u);
})";

constexpr std::string_view wide_multiply_high = R"(
fn multiply_high(a: u32, b: u32) -> u32 { return u32((u64(a) * u64(b)) >> 32u); })";

constexpr std::string_view narrow_multiply_high = R"(
fn multiply_high(a: u32, b: u32) -> u32 {
  let low = (a & 0xffffu) * (b & 0xffffu);
  let first = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
  let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
})";

using Format = std::array<std::pair<std::string_view, std::string_view>, 8>;

constexpr Format binary32 = {{{"$F", "f32"},
                              {"$U", "u32"},
                              {"$DIGITS", "23u"},
                              {"$BIAS", "127"},
                              {"$TOP", "255"},
                              {"$SIGN", "0x80000000u"},
                              {"$INFINITY", "0x7f800000u"},
                              {"$NAN", "0x7fc00000u"}}};

constexpr Format binary64 = {{{"$F", "f64"},
                              {"$U", "u64"},
                              {"$DIGITS", "52u"},
                              {"$BIAS", "1023"},
                              {"$TOP", "2047"},
                              {"$SIGN", "0x8000000000000000lu"},
                              {"$INFINITY", "0x7ff0000000000000lu"},
                              {"$NAN", "0x7ff8000000000000lu"}}};

std::string instantiate(std::string_view pattern, const Format& format) {
  std::string function(pattern);
  for (const auto& [word, meaning] : format) {
    for (auto at = function.find(word); at != std::string::npos; at = function.find(word, at)) {
      function.replace(at, word.size(), meaning);
    }
  }
  return function;
}

/// The name of a function, and the parenthesis after it.
std::string_view opening(std::string_view function) {
  const std::size_t start = function.find(' ') + 1;
  return function.substr(start, function.find('(') + 1 - start);
}

}  // namespace

std::string library_for(std::string_view source, const Target& target) {
  std::string library;
  const auto offer = [&](std::string_view function) {
    const std::string_view name = opening(function);
    if (source.find(name) != std::string::npos || library.find(name) != std::string::npos) {
      library.append(function).push_back('\n');
    }
  };
  for (const auto function : quads) offer(function);
  offer(target.converts_halves ? unpack_half : widen_half);
  offer(target.converts_halves ? pack_half : narrow_to_half);
  for (const auto pattern : wide_roundings) offer(instantiate(pattern, binary64));
  const std::string_view residual = target.fuses ? fused_residual : split_residual;
  for (const Format& format : {binary32, binary64}) {
    for (const auto pattern : {divide, quotient, square_root, root, residual}) {
      offer(instantiate(pattern, format));
    }
    for (const auto pattern : basics) offer(instantiate(pattern, format));
  }
  offer(target.has_64_bit ? wide_multiply_high : narrow_multiply_high);
  return library;
}

}  // namespace tercet::webgpu
