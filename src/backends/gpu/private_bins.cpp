// Scattering many values into few bins. Every thread has its own copy of the bins in shared memory,
// all in one bank, so it needs no atomic and waits for no other, whatever the indices are.
// Bins that do not fit are cut into windows, each of which takes its own pass over the values.
#include <algorithm>

#include "backends/gpu/building_blocks.hpp"
#include "backends/gpu/scan.hpp"
#include "backends/gpu/scatter.hpp"
#include "core/integers.hpp"

namespace tercet::gpu {
namespace {

using ir::Combine;

/// The copies take so much memory that a group is as small as can be.
constexpr int threads = 32;
constexpr int shared_budget = 32768;
/// A window of this many bins, where it is enough, lets more groups run at once.
constexpr int small_window = 64;
constexpr std::int64_t most_windows = 8;

/// So few threads run at once that each needs many loads in flight.
constexpr int batch_size(DType dtype) { return 128 / itemsize(dtype); }
/// It bounds the error of a sum.
constexpr std::int64_t most_values_per_thread = 512;

int window_size(const Limits& limits, const Array& target) {
  const int most = std::min(limits.shared_bytes, shared_budget) / threads / itemsize(target.dtype);
  return target.length(1) <= small_window ? std::min(small_window, most) : most;
}

/// What a bin starts with. For a sum it is -0, which alone leaves both zeros as they are.
Number empty_bin(KernelBuilder& kernel, Combine how, DType dtype) {
  if (how != Combine::sum || !is_inexact(dtype)) return identity(kernel, how, dtype);
  const Value negative_zero = kernel.constant(ir::computed_type(dtype), -0.0);
  return {dtype, negative_zero, is_complex(dtype) ? negative_zero : Value()};
}

/// A group's copies of a window of bins.
class PrivateBins {
 public:
  PrivateBins(KernelBuilder& kernel, Combine how, DType dtype, int capacity, Value count)
      : kernel_(kernel),
        how_(how),
        count_(count),
        memory_(kernel.shared(dtype, capacity * threads)) {
    kernel.for_range(kernel.u32(0), count, kernel.u32(1), [&](Value bin) {
      memory_.write(slot(bin, kernel.thread_index()), empty_bin(kernel, how, dtype));
    });
  }

  /// Skips a value that is not `present` or whose bin is outside the window.
  void add(Value present, Value bin, const Number& value) const {
    const Value own = slot(minimum(bin, count_ - 1), kernel_.thread_index());
    const Number held = memory_.read(own);
    memory_.write(own, select(present & (bin < count_), combine(how_, held, value), held));
  }

  void write_totals(const Elements& totals) const {
    kernel_.barrier();
    for_each_in_group(kernel_, count_, [&](Value bin) {
      // Each thread begins at another copy, and so in another bank.
      const auto copy = [&](Value turn) {
        return memory_.read(slot(bin, (bin + turn) & (threads - 1)));
      };
      const NumberVariable total(copy(kernel_.u32(0)));
      kernel_.for_range(kernel_.u32(1), kernel_.u32(threads), kernel_.u32(1),
                        [&](Value turn) { total.set(combine(how_, total.get(), copy(turn))); });
      totals.write(bin, total.get());
    });
  }

 private:
  static Value slot(Value bin, Value thread) { return (bin * threads) + thread; }

  KernelBuilder& kernel_;
  Combine how_;
  Value count_;
  Memory memory_;
};

struct LoadedEntries {
  std::vector<NumberVariable> indices;
  std::vector<NumberVariable> values;
};

/// A thread's next indices and values, from `j` on. Those from `end` on are repeats, or zeros.
LoadedEntries load_batch(KernelBuilder& kernel, const ScatterIndices& indices,
                         const StridedInput& source, Value line, Value j, Value end) {
  const int count = batch_size(source.dtype());
  LoadedEntries batch{.indices = zero_variables(kernel, indices.dtype(), count),
                      .values = zero_variables(kernel, source.dtype(), count)};
  // The branch also keeps a compiler from moving each load down to its use, which would leave few
  // in flight at once.
  kernel.when(j < end, [&] {
    for (int i = 0; i < count; ++i) {
      const Point point = {line, minimum(j + (i * threads), end - 1), kernel.u32(0)};
      batch.indices[i].set({indices.dtype(), indices.load(point)});
      batch.values[i].set(source.read(point));
    }
  });
  return batch;
}

/// The totals of each piece of each line: `[outer, pieces, bins]`.
Array total_pieces(GpuBackend& backend, const Scatter& request) {
  const DType dtype = request.target.dtype;
  const std::int64_t outer = request.target.length(0);
  const std::int64_t bins = request.target.length(1);
  const int capacity = window_size(backend.limits(), request.target);
  const int batch = batch_size(dtype);
  const std::int64_t windows = ceil_div(bins, capacity);
  const std::int64_t filling =
      request.source.size() * windows / threads / backend.limits().resident_groups;
  const std::int64_t piece =
      threads * std::min(round_up(filling + 1, batch), most_values_per_thread);
  const std::int64_t pieces = ceil_div(request.source.length(1), piece);
  Array totals = backend.allocate(dtype, {outer, pieces, bins});

  KernelCall call(backend, KernelKey::of("scatter_into_private_bins", request.combine, capacity));
  const ScatterIndices indices(call, request);
  const StridedInput source(call, request.source);
  const Elements& result = call.output(totals);
  const Divisor& windows_per_piece = call.divisor(windows);
  const Divisor& pieces_per_line = call.divisor(pieces);
  const Value& piece_length = call.count(piece);
  const Value& n = call.count(request.source.length(1));

  call.launch(outer * pieces * windows, [&](KernelBuilder& kernel) {
    kernel.set_group_size(threads);
    const auto [band, window] = windows_per_piece.divide(kernel.group_index());
    const auto [line, piece_number] = pieces_per_line.divide(band);
    const Value first_bin = window * capacity;
    const PrivateBins own(kernel, request.combine, dtype, capacity,
                          minimum(indices.bins() - first_bin, capacity));
    const Value start = piece_number * piece_length;
    const Value end = minimum(start + piece_length, n);
    const Variable suspect(zero(kernel, indices.dtype()).real);

    kernel.for_range(start, end, kernel.u32(batch * threads), [&](Value first) {
      const Value j = first + kernel.thread_index();
      const LoadedEntries loaded = load_batch(kernel, indices, source, line, j, end);
      for (int i = 0; i < batch; ++i) {
        const Value index = loaded.indices[i].get().real;
        const Value bin = indices.bin_of(index);
        suspect.set(select(bin == indices.bins(), index, suspect.get()));
        own.add(j + (i * threads) < end, bin - first_bin, loaded.values[i].get());
      }
    });
    indices.check(kernel, suspect.get());
    own.write_totals(result.from((band * indices.bins()) + first_bin));
  });
  return totals;
}

void merge_into_target(GpuBackend& backend, const Scatter& request, const Array& bin_totals) {
  KernelCall call(backend, KernelKey::of("merge_bins", request.combine));
  const Elements& totals = call.input(bin_totals);
  const Elements& target = call.output(request.target);

  call.launch_threads(request.target.size(), [&](KernelBuilder& kernel, Value bin) {
    const auto differ = [](Value a, Value b) {
      const Type bits = ir::unsigned_type(a.type());
      return bitcast(a, bits) != bitcast(b, bits);
    };
    // Even an identity could change an untouched element, by flushing a subnormal.
    const Number total = totals.read(bin);
    const Number empty = empty_bin(kernel, request.combine, total.dtype);
    Value touched = differ(total.real, empty.real);
    if (is_complex(total.dtype)) touched = touched | differ(total.imag, empty.imag);
    kernel.when(touched,
                [&] { target.write(bin, combine(request.combine, target.read(bin), total)); });
  });
}

}  // namespace

bool suits_private_bins(const Limits& limits, const Scatter& request) {
  const std::int64_t bins = request.target.length(1);
  // `replace` has no identity, and that of a complex product turns an infinity into NaN.
  const bool has_identity = request.combine != Combine::replace &&
                            (request.combine != Combine::prod || !is_complex(request.target.dtype));
  return has_identity && request.target.length(2) == 1 && request.source.length(1) >= 4 * bins &&
         bins <= most_windows * window_size(limits, request.target);
}

void scatter_into_private_bins(GpuBackend& backend, const Scatter& request) {
  Array totals = total_pieces(backend, request);
  if (totals.length(1) > 1) {
    const Array folded = backend.allocate(totals.dtype, request.target.layout.shape);
    fold_columns(backend, totals, folded, request.combine);
    totals = folded;
  }
  merge_into_target(backend, request, totals);
}

}  // namespace tercet::gpu
