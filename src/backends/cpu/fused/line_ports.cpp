#include "backends/cpu/fused/line_ports.hpp"

#include <algorithm>

namespace tercet::cpu {

bool is_load(const Step& step) { return step.operand && step.kernel != aim_at_output; }

bool is_expansion(const Step& step) {
  return step.kernel == transfer_kernel(Transfer::expand, step.bits == 64 ? uint64 : uint32);
}

bool loads_in_place(const Step& step, const Launch& launch, int axis) {
  if (!is_load(step)) return false;
  const DType dtype = launch.program->operands[step.immediate].dtype;
  if (is_complex(dtype)) return false;
  const std::int64_t stride = launch.operands[step.immediate].strides[axis];
  return itemsize(dtype) >= 4 ? stride == 0 || stride == 1 : stride == 1 && step.is_direct;
}

LinePorts::LinePorts(const Chain& chain, std::span<const Step> steps, const Frame& frame,
                     LineAxes axes)
    : chain_(chain), frame_(frame) {
  for (int port = 0; port < std::ssize(chain.inputs); ++port) {
    const Chain::Port& input = chain.inputs[port];
    const auto step = std::ranges::find(steps.rbegin(), steps.rend(), input.index, &Step::result);
    if (step != steps.rend() && is_load(*step)) {
      connect_operand(port, *step, axes);
    } else {
      const int index = step == steps.rend() ? input.index : step->arguments[0];
      connect_register(port, frame.registers[index], input.bits);
    }
  }
  move_to(0);
  const auto is_fixed = [](const Source& source) { return source.pitch == 0; };
  source_count_ -= static_cast<int>(
      std::ranges::remove_if(std::span(sources_).first(source_count_), is_fixed).size());
}

void LinePorts::connect_operand(int port, const Step& load, LineAxes axes) {
  const int size = itemsize(frame_.launch.program->operands[load.immediate].dtype);
  const Shape& strides = frame_.launch.operands[load.immediate].strides;
  const bool is_scalar = strides[axes.along] == 0;
  if (!is_scalar) pattern_.lanes |= std::uint64_t{1} << port;
  if (load.is_direct) pattern_.direct_inputs |= std::uint64_t{1} << port;
  const auto* memory = static_cast<const std::byte*>(frame_.buffer(&load).handle);
  sources_[source_count_++] = {.first = memory + (frame_.patch(&load).offset * size),
                               .pitch = strides[axes.across] * size,
                               .port = port,
                               .scalar_bits = is_scalar ? 8 * size : 0};
}

void LinePorts::connect_register(int port, const Register& values, int bits) {
  if (values.is_scalar()) {
    ports_[port] = *values.as<std::uint64_t>();
  } else {
    sources_[source_count_++] = {
        .first = values.data, .pitch = bits / 8, .port = port, .scalar_bits = bits};
  }
}

}  // namespace tercet::cpu
