// The exponential, and the hyperbolic functions that are made of it.
#include <numbers>

#include "kernel/math/coefficients.hpp"
#include "kernel/math/real.hpp"

namespace tercet::ir {
namespace {

using std::numbers::ln2;

/// Just past where the exponential rounds to zero, and where half of it overflows.
double lowest_argument(Format format) { return -(format.bias + format.precision() + 2) * ln2; }
double highest_argument(Format format) { return (format.bias + 3) * ln2; }

/// The number `mantissa * scale * scale`. Two factors reach the subnormals and the top binade,
/// which one power of two cannot, and only the last product rounds.
struct Scaled {
  Value mantissa;
  Value scale;
};

/// For an `x` between the two bounds above.
Scaled exp_in_parts(Value x) {
  const auto parts = coefficients::ln2.like(x);
  const Whole steps = nearest_whole(x, 0.5 / ln2, format_of(x).bias);
  const Value rest = fma(steps.value, -2 * parts[1], fma(steps.value, -2 * parts[0], x));
  return {.mantissa = polynomial(rest, coefficients::exp), .scale = power_of_two(steps.bits)};
}

/// `mantissa * 2^octaves`, where the bits of `octaves` have twice the bias added.
Value times_power_of_two(Value mantissa, const Whole& octaves) {
  const Value half = octaves.bits >> 1;
  return mantissa * power_of_two(half) * power_of_two(octaves.bits - half);
}

/// `exp(size) / 2` for a positive `size`, also where `exp(size)` overflows.
Value half_exp(Value size) {
  const auto [mantissa, scale] = exp_in_parts(minimum(size, highest_argument(format_of(size))));
  return mantissa * scale * (0.5 * scale);
}

/// `exp(x) / 2^octaves - 1`, for the `octaves` nearest to `x / ln(2)`.
Pair expm1_of_rest(const Pair& x, Value octaves) {
  const auto parts = coefficients::ln2.like(octaves);
  const Value head = fma(octaves, -parts[0], x.head);
  const Value tail = fma(octaves, -parts[1], x.tail);
  const Value rest = head + tail;
  return {head, fma(rest * rest, polynomial(rest, coefficients::expm1_tail), tail)};
}

}  // namespace

Value exp(Value x) {
  const Format format = format_of(x);
  const auto [mantissa, scale] =
      exp_in_parts(clamp(x, lowest_argument(format), highest_argument(format)));
  return mantissa * scale * scale;
}

Value exp(const Pair& x) {
  const Format format = format_of(x.head);
  const Pair sum = exact_sum(x.head, x.tail);
  const Value head = clamp(sum.head, lowest_argument(format), highest_argument(format));
  const Whole octaves = nearest_whole(head, 1 / ln2, 2 * format.bias);
  const Pair mantissa = head.constant(1) +
                        expm1_of_rest({head, select(head == sum.head, sum.tail, 0)}, octaves.value);
  return times_power_of_two(mantissa.head + mantissa.tail, octaves);
}

Value exp2(Value x) {
  const Format format = format_of(x);
  const Value bounded = clamp(x, lowest_argument(format) / ln2, highest_argument(format) / ln2);
  const Whole octaves = nearest_whole(bounded, 1, 2 * format.bias);
  return times_power_of_two(polynomial((bounded - octaves.value) * ln2, coefficients::exp),
                            octaves);
}

Value expm1(Value x) {
  const Format format = format_of(x);
  const Value bounded = clamp(x, -(format.precision() + 2) * ln2, (format.bias + 1.25) * ln2);
  // Half of the result is computed, so that the power of two is finite.
  const Whole octaves = nearest_whole(bounded, 1 / ln2, format.bias - 1);
  const Value scale = power_of_two(octaves.bits);
  const Pair rest = expm1_of_rest({bounded, x.constant(0)}, octaves.value);
  const Value half = fma(scale, rest.tail, fma(scale, rest.head, scale - 0.5));
  return select(abs(x) < format.epsilon() / 4, x, 2 * half);
}

Value sinh(Value x) {
  const Value half = half_exp(abs(x));
  return select(abs(x) < 1, x * polynomial(x * x, coefficients::sinh),
                flip_sign(half - (0.25 / half), x));
}

Value cosh(Value x) {
  const Value half = half_exp(abs(x));
  return half + (0.25 / half);
}

Value tanh(Value x) {
  const Value size = abs(x);
  const double saturated = format_of(x).precision() * ln2;
  const auto [mantissa, scale] = exp_in_parts(2 * minimum(size, saturated));
  const Value far = 1 - (2 / fma(mantissa * scale, scale, 1));
  return select(size < 0.75, x * polynomial(x * x, coefficients::tanh), flip_sign(far, x));
}

}  // namespace tercet::ir
