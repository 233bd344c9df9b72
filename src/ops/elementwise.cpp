#include "ops/elementwise.hpp"

#include <array>

#include "core/text.hpp"
#include "ops/pointwise.hpp"
#include "tercet/errors.hpp"

namespace tercet::ops {
namespace {

/// Tensors become floats one by one, as in NumPy: int8 with uint8 is float16, not float32.
DType narrowest_float(DType promoted, std::span<const Operand> operands) {
  DType dtype = float16;
  for (const Operand& operand : operands) {
    dtype =
        promote_types(dtype, operand.tensor() != nullptr ? operand.tensor()->dtype() : promoted);
  }
  return dtype;
}

}  // namespace

Tensor Elementwise::operator()(const Operand& x) const { return record({&x, 1}); }

Tensor Elementwise::operator()(const Operand& x1, const Operand& x2) const {
  return record(std::array{x1, x2});
}

ir::Number Elementwise::to_number(DType dtype, ir::Value result) {
  return ir::rounded(dtype, dtype == bool_ ? convert(result, ir::Type::boolean) : result);
}

ir::Number Elementwise::to_number(DType dtype, ir::Complex result) {
  return {dtype, result.real, result.imag};
}

DType Elementwise::operand_dtype(DType promoted, std::span<const Operand> operands) const {
  const char* name = primitive_.name;
  Treatment treatment = takes_complex_ ? Treatment::kept : Treatment::refused;
  if (promoted == bool_) treatment = rule_.booleans;
  if (is_integer(promoted)) treatment = rule_.integers;
  if (is_real_floating(promoted)) treatment = rule_.floats;

  switch (treatment) {
    case Treatment::kept: return promoted;
    case Treatment::as_digits: return uint8;
    case Treatment::as_int8: return int8;
    case Treatment::as_float:
      return available_dtype(narrowest_float(promoted, operands), common_device(name, operands));
    case Treatment::as_default_real: return available_dtype(float64, common_device(name, operands));
    default:
      throw TypeError(text("{}: not defined for {}{}; cast with astype()", name, promoted,
                           operands.size() > 1 ? ", to which the operands promote" : ""));
  }
}

Tensor Elementwise::record(std::span<const Operand> operands) const {
  const DType promoted = result_type(primitive_.name, operands);
  const DType dtype = operand_dtype(promoted, operands);
  DType result = rule_.gives == Gives::real ? real_dtype(dtype) : dtype;
  const bool were_digits = promoted == bool_ && rule_.booleans == Treatment::as_digits;
  if (rule_.gives == Gives::boolean || were_digits) result = bool_;
  const std::array dtypes = {dtype, dtype};
  return pointwise(primitive_, operands, std::span(dtypes).first(operands.size()), result);
}

}  // namespace tercet::ops
