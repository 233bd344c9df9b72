// Roots, exponentials, logarithms and trigonometry.
#include "ops/elementwise.hpp"
#include "tercet/elementwise.hpp"

namespace tercet {
namespace {

using ir::Value;
using ops::Elementwise;
namespace rules = ops::rules;

}  // namespace

Tensor sqrt(const Tensor& x) {
  static constexpr Elementwise function("sqrt", rules::floating,
                                        [](auto a) { return ir::sqrt(a); });
  return function(x);
}

Tensor rsqrt(const Tensor& x) {
  static constexpr Elementwise function("rsqrt", rules::floating,
                                        [](auto a) { return ir::one_like(a) / ir::sqrt(a); });
  return function(x);
}

Tensor cbrt(const Tensor& x) {
  static constexpr Elementwise function("cbrt", rules::elementary,
                                        [](Value a) { return ir::cbrt(a); });
  return function(x);
}

Tensor hypot(const Operand& x1, const Operand& x2) {
  static constexpr Elementwise function("hypot", rules::elementary,
                                        [](Value a, Value b) { return ir::hypot(a, b); });
  return function(x1, x2);
}

Tensor exp(const Tensor& x) {
  static constexpr Elementwise function("exp", rules::elementary,
                                        [](auto a) { return ir::exp(a); });
  return function(x);
}

Tensor exp2(const Tensor& x) {
  static constexpr Elementwise function("exp2", rules::elementary,
                                        [](auto a) { return ir::exp2(a); });
  return function(x);
}

Tensor expm1(const Tensor& x) {
  static constexpr Elementwise function("expm1", rules::elementary,
                                        [](auto a) { return ir::expm1(a); });
  return function(x);
}

Tensor log(const Tensor& x) {
  static constexpr Elementwise function("log", rules::elementary,
                                        [](auto a) { return ir::log(a); });
  return function(x);
}

Tensor log2(const Tensor& x) {
  static constexpr Elementwise function("log2", rules::elementary,
                                        [](auto a) { return ir::log2(a); });
  return function(x);
}

Tensor log10(const Tensor& x) {
  static constexpr Elementwise function("log10", rules::elementary,
                                        [](auto a) { return ir::log10(a); });
  return function(x);
}

Tensor log1p(const Tensor& x) {
  static constexpr Elementwise function("log1p", rules::elementary,
                                        [](auto a) { return ir::log1p(a); });
  return function(x);
}

Tensor logaddexp(const Operand& x1, const Operand& x2) {
  static constexpr Elementwise function("logaddexp", rules::elementary,
                                        [](Value a, Value b) { return ir::logaddexp(a, b); });
  return function(x1, x2);
}

Tensor sin(const Tensor& x) {
  static constexpr Elementwise function("sin", rules::elementary,
                                        [](auto a) { return ir::sin(a); });
  return function(x);
}

Tensor cos(const Tensor& x) {
  static constexpr Elementwise function("cos", rules::elementary,
                                        [](auto a) { return ir::cos(a); });
  return function(x);
}

Tensor tan(const Tensor& x) {
  static constexpr Elementwise function("tan", rules::elementary,
                                        [](auto a) { return ir::tan(a); });
  return function(x);
}

Tensor asin(const Tensor& x) {
  static constexpr Elementwise function("asin", rules::elementary,
                                        [](auto a) { return ir::asin(a); });
  return function(x);
}

Tensor acos(const Tensor& x) {
  static constexpr Elementwise function("acos", rules::elementary,
                                        [](auto a) { return ir::acos(a); });
  return function(x);
}

Tensor atan(const Tensor& x) {
  static constexpr Elementwise function("atan", rules::elementary,
                                        [](auto a) { return ir::atan(a); });
  return function(x);
}

Tensor atan2(const Operand& x1, const Operand& x2) {
  static constexpr Elementwise function("atan2", rules::elementary,
                                        [](Value a, Value b) { return ir::atan2(a, b); });
  return function(x1, x2);
}

Tensor angle(const Tensor& x) {
  constexpr ops::Rule rule = {.booleans = rules::as_default_real,
                              .integers = rules::as_float,
                              .gives = ops::Gives::real,
                              .costly = true};
  static constexpr Elementwise function(
      "angle", rule, [](auto a) { return ir::atan2(ir::imag_part(a), ir::real_part(a)); });
  return function(x);
}

Tensor sinh(const Tensor& x) {
  static constexpr Elementwise function("sinh", rules::elementary,
                                        [](auto a) { return ir::sinh(a); });
  return function(x);
}

Tensor cosh(const Tensor& x) {
  static constexpr Elementwise function("cosh", rules::elementary,
                                        [](auto a) { return ir::cosh(a); });
  return function(x);
}

Tensor tanh(const Tensor& x) {
  static constexpr Elementwise function("tanh", rules::elementary,
                                        [](auto a) { return ir::tanh(a); });
  return function(x);
}

Tensor asinh(const Tensor& x) {
  static constexpr Elementwise function("asinh", rules::elementary,
                                        [](auto a) { return ir::asinh(a); });
  return function(x);
}

Tensor acosh(const Tensor& x) {
  static constexpr Elementwise function("acosh", rules::elementary,
                                        [](auto a) { return ir::acosh(a); });
  return function(x);
}

Tensor atanh(const Tensor& x) {
  static constexpr Elementwise function("atanh", rules::elementary,
                                        [](auto a) { return ir::atanh(a); });
  return function(x);
}

}  // namespace tercet
