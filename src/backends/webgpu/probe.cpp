#include "backends/webgpu/probe.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace tercet::webgpu {
namespace {

using ir::Type;
using ir::Value;

/// What one thread reports.
struct Report {
  float fma_error;
  std::uint32_t subgroup_size;
  std::uint32_t found_itself;
};

void write_probe(gpu::KernelBuilder& builder, bool has_subgroups) {
  const gpu::Memory reports = builder.output(uint32);
  const Value thread = builder.thread_index();
  const Value x = builder.argument(Type::f32);
  reports.store(thread * 3, bitcast(fma(x, x, -(x * x)), Type::u32));
  if (!has_subgroups) return;
  const Value size = count_ones(builder.ballot(thread < gpu::max_group_size));
  reports.store((thread * 3) + 1, size);
  // This holds in all threads only if each subgroup is a run of `size` of them, in order.
  const Value first = builder.shuffle(thread, builder.u32(0));
  const Value own = builder.shuffle(thread, thread % size);
  reports.store((thread * 3) + 2,
                convert((own == thread) & (first == thread - (thread % size)), Type::u32));
}

}  // namespace

Findings probe(gpu::GpuBackend& backend, bool has_subgroups) {
  std::array<Report, gpu::max_group_size> reports{};
  const BufferPtr buffer = backend.allocate(sizeof reports);
  backend.clear(*buffer);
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
          .subgroup_size = regular ? static_cast<int>(size) : 0};
}

}  // namespace tercet::webgpu
