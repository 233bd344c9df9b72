#include "backends/webgpu/probe.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace tercet::webgpu {
namespace {

using ir::Type;
using ir::Value;

/// What one thread reports.
struct Report {
  float fma_error;
  float as_half;  ///< It replaces one of the hard cases.
  std::uint32_t subgroup_size;
  std::uint32_t found_itself;
};

struct Rounding {
  float number;
  float nearest_half;
};

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

/// Ties and their neighbours, among subnormal numbers, normal ones and those that overflow.
constexpr auto hard_cases = std::to_array<Rounding>({
    {0x1p-25F, 0},
    {0x1.000002p-25F, 0x1p-24F},
    {-0x1.8p-24F, -0x1p-23F},
    {0x1.ffcp-15F, 0x1p-14F},
    {0x1.002p0F, 1},
    {0x1.002002p0F, 0x1.004p0F},
    {-0x1.006p0F, -0x1.008p0F},
    {65519, 65504},
    {65520, infinity},
    {-1e30F, -infinity},
    {nan, nan},
});

bool has_rounded(Rounding wanted, Report report) {
  return std::isnan(wanted.number) ? std::isnan(report.as_half)
                                   : report.as_half == wanted.nearest_half;
}

void write_probe(gpu::KernelBuilder& builder, bool has_subgroups) {
  const gpu::Memory reports = builder.output(uint32);
  const Value thread = builder.thread_index();
  const Value x = builder.argument(Type::f32);
  reports.store(thread * 4, bitcast(fma(x, x, -(x * x)), Type::u32));
  const Value half = builder.emit(ir::Op::to_half, Type::u32,
                                  {bitcast(reports.load((thread * 4) + 1), Type::f32)});
  reports.store((thread * 4) + 1,
                bitcast(builder.emit(ir::Op::from_half, Type::f32, {half}), Type::u32));
  if (!has_subgroups) return;
  const Value size = count_ones(builder.ballot(thread < gpu::max_group_size));
  reports.store((thread * 4) + 2, size);
  // This holds in all threads only if each subgroup is a run of `size` of them, in order.
  const Value first = builder.shuffle(thread, builder.u32(0));
  const Value own = builder.shuffle(thread, thread % size);
  reports.store((thread * 4) + 3,
                convert((own == thread) & (first == thread - (thread % size)), Type::u32));
}

}  // namespace

Findings probe(gpu::GpuBackend& backend, bool has_subgroups) {
  std::array<Report, gpu::max_group_size> reports{};
  for (std::size_t i = 0; i < hard_cases.size(); ++i) reports[i].as_half = hard_cases[i].number;
  const BufferPtr buffer = backend.allocate(sizeof reports);
  backend.upload(*buffer, std::as_bytes(std::span(reports)));
  constexpr float inexact_when_squared = 1.1F;
  backend.launch(
      {.key = gpu::KernelKey::of("probe"),
       .write = [&](gpu::KernelBuilder& builder) { write_probe(builder, has_subgroups); },
       .bindings = {gpu::whole(*buffer)},
       .arguments = {std::bit_cast<std::uint32_t>(inexact_when_squared)}});
  backend.download(*buffer, 0, std::as_writable_bytes(std::span(reports)));

  const std::uint32_t size = reports[0].subgroup_size;
  const bool regular =
      std::has_single_bit(size) && std::ranges::all_of(reports, [&](Report report) {
        return report.subgroup_size == size && report.found_itself != 0;
      });
  return {.fuses = reports[0].fma_error != 0,
          .converts_halves =
              std::equal(hard_cases.begin(), hard_cases.end(), reports.begin(), has_rounded),
          .subgroup_size = regular ? static_cast<int>(size) : 0};
}

}  // namespace tercet::webgpu
