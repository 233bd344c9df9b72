#include "ops/elementwise.hpp"
#include "tercet/special.hpp"

namespace tercet::special {

Tensor erf(const Tensor& x) {
  static constexpr ops::Elementwise function("erf", ops::rules::elementary,
                                             [](ir::Value a) { return ir::erf(a); });
  return function(x);
}

}  // namespace tercet::special
