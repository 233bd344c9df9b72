#include "kernel/math/coefficients.hpp"
#include "kernel/math/real.hpp"

namespace tercet::ir {

Value erf(Value x) {
  const Value size = abs(x);
  const Value near = fma(x, polynomial(x * x, coefficients::erf_tail), x);
  // The fourth root of 1 - erf falls gently enough for a short polynomial, so no exp is needed.
  const Value root = polynomial(minimum(size, by_width(x, 4, 6)), coefficients::erfc_root);
  const Value square = root * root;
  return select(size < 1, near, flip_sign(1 - (square * square), x));
}

}  // namespace tercet::ir
