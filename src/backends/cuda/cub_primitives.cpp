#include "backends/cuda/cub_primitives.hpp"

#include "backends/cuda/cub.hpp"
#include "backends/gpu/sort.hpp"
#include "core/integers.hpp"
#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::cuda {
namespace {

using gpu::KernelBuilder;
using ir::Value;

/// CUB takes one row in each call, and a row of this many elements outlasts the call's launches.
constexpr std::int64_t shortest_of_several_rows = 1 << 21;
/// Below this, one group of the shared kernels does the whole row in one launch.
constexpr std::int64_t shortest_lone_row = 2049;
/// The shared kernels select this many keys without sorting the rest.
constexpr std::int64_t most_selected = 128;

bool has_few_long_rows(const Array& array) {
  const std::int64_t shortest = array.length(0) == 1 ? shortest_lone_row : shortest_of_several_rows;
  return array.length(1) >= shortest && array.size() <= int32_limit;
}

void check(cudaError_t error) {
  if (error != cudaSuccess) throw DeviceError(text("CUB failed: {}", cudaGetErrorString(error)));
}

/// Calls `algorithm(scratch, scratch_bytes, first)` for the first element of each row of `array`.
template <class Algorithm>
void for_each_row(Backend& backend, const Card& card, const Array& array,
                  const Algorithm& algorithm) {
  const Card::Scope scope(card);
  std::size_t scratch_bytes = 0;
  check(algorithm(nullptr, scratch_bytes, 0));
  const BufferPtr scratch = backend.allocate(static_cast<std::int64_t>(scratch_bytes));
  for (std::int64_t first = 0; first < array.size(); first += array.length(1)) {
    check(algorithm(scratch->handle, scratch_bytes, first));
    ++backend.tally().launches;
  }
}

template <class Word>
void sum_rows(Backend& backend, const Card& card, const Scan& request) {
  for_each_row(backend, card, request.input,
               [&](void* scratch, std::size_t& bytes, std::int64_t first) {
                 return cub_running_sum(scratch, bytes, request.input.data<Word>() + first,
                                        request.result.data<Word>() + first,
                                        static_cast<int>(request.input.length(1)), card.stream());
               });
}

/// Unsigned stand-ins for keys, and the 32 bits that travel with each.
struct Pairs {
  Array ranks;
  Array payloads;
};

/// CUB's own order for floats would put some NaNs first, and none of them in a stable order.
Pairs rank_keys(gpu::GpuBackend& backend, const gpu::SortJob& job, bool carry_keys) {
  const Shape& shape = job.keys.layout.shape;
  Pairs pairs{.ranks = backend.allocate(itemsize(job.keys.dtype) == 4 ? uint32 : uint64, shape),
              .payloads = backend.allocate(uint32, shape)};
  gpu::KernelCall call(backend, gpu::KernelKey::of("rank_keys", carry_keys));
  const gpu::SortParameters sort(call, job);
  const gpu::Elements& ranks = call.output(pairs.ranks);
  const gpu::Elements& payloads = call.output(pairs.payloads);
  const gpu::Divisor& n = call.divisor(shape[1]);
  call.launch_threads(shape.product(), [&](KernelBuilder& /*kernel*/, Value index) {
    const auto [row, position] = n.divide(index);
    const Value key = sort.keys(row).load(position);
    ranks.store(index, sort.rank_of(key));
    payloads.store(index, carry_keys ? key : position);
  });
  return pairs;
}

template <class Word>
void sort_pairs(Backend& backend, const Card& card, const Pairs& pairs, const Array& payloads) {
  const Array ranks = backend.allocate(pairs.ranks.dtype, pairs.ranks.layout.shape);
  for_each_row(backend, card, ranks, [&](void* scratch, std::size_t& bytes, std::int64_t first) {
    return cub_sort_pairs(scratch, bytes, pairs.ranks.data<Word>() + first,
                          ranks.data<Word>() + first, pairs.payloads.data<std::uint32_t>() + first,
                          payloads.data<std::uint32_t>() + first, static_cast<int>(ranks.length(1)),
                          card.stream());
  });
}

void gather_results(gpu::GpuBackend& backend, const gpu::SortJob& job, const Array& positions) {
  gpu::KernelCall call(backend, gpu::KernelKey::of("gather_sorted"));
  const gpu::SortParameters sort(call, job);
  const gpu::Elements& sorted = call.input(positions);
  const gpu::Divisor& k = call.divisor(job.k);
  call.launch_threads(job.keys.length(0) * job.k, [&](KernelBuilder& /*kernel*/, Value index) {
    const auto [row, place] = k.divide(index);
    sort.write(row, place, sort.read(row, sorted.load((row * sort.n()) + place)));
  });
}

}  // namespace

bool suits_cub(const Scan& request) {
  return is_integer(request.input.dtype) && request.combine == ir::Combine::sum &&
         request.input.length(2) == 1 && has_few_long_rows(request.input);
}

bool suits_cub(const Sort& request) {
  return request.k > most_selected && has_few_long_rows(request.keys);
}

void scan_with_cub(gpu::GpuBackend& backend, const Card& card, const Scan& request) {
  const auto sum =
      itemsize(request.input.dtype) == 4 ? sum_rows<std::uint32_t> : sum_rows<std::uint64_t>;
  sum(backend, card, request);
}

void sort_with_cub(gpu::GpuBackend& backend, const Card& card, const Sort& request) {
  const gpu::SortJob job{request};
  const bool short_keys = itemsize(job.keys.dtype) == 4;
  const auto sort = short_keys ? sort_pairs<std::uint32_t> : sort_pairs<std::uint64_t>;
  // Where only the keys are wanted and they fit a payload, they land in the result by themselves.
  if (short_keys && job.values && !job.order && job.k == job.keys.length(1)) {
    sort(backend, card, rank_keys(backend, job, true), *job.values);
    return;
  }
  const Array positions = backend.allocate(uint32, job.keys.layout.shape);
  sort(backend, card, rank_keys(backend, job, false), positions);
  gather_results(backend, job, positions);
}

}  // namespace tercet::cuda
