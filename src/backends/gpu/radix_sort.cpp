// Sorting long rows by one digit after another, the least significant first. For each digit, every
// tile counts its keys, the counts are scanned, and every tile moves its keys to their places.
#include <algorithm>

#include "backends/gpu/building_blocks.hpp"
#include "backends/gpu/sort.hpp"
#include "core/integers.hpp"

namespace tercet::gpu {
namespace {

/// A group has one thread for each value of a digit.
constexpr int digit_bits = 8;
constexpr int radix = 1 << digit_bits;
static_assert(radix == max_group_size);

constexpr int keys_per_thread = 8;
constexpr int tile_size = max_group_size * keys_per_thread;

/// The parameters that both kernels of a digit have, and the group's tile.
class DigitPass {
 public:
  DigitPass(KernelCall& call, const SortJob& job, int shift)
      : sort(call, job, has_quads(job.keys, 1)),
        tiles_(call.divisor(ceil_div(job.keys.length(1), tile_size))),
        counts_stride_(call.stride(ceil_div(job.keys.length(1), tile_size) * radix)),
        shift_(call.count(shift)) {}

  [[nodiscard]] Value tiles() const { return tiles_.value(); }
  [[nodiscard]] Value row(KernelBuilder& kernel) const {
    return tiles_.divide(kernel.group_index())[0];
  }
  [[nodiscard]] Value tile(KernelBuilder& kernel) const {
    return tiles_.divide(kernel.group_index())[1];
  }
  [[nodiscard]] Value length(KernelBuilder& kernel) const {
    return minimum(sort.n() - (tile(kernel) * tile_size), tile_size);
  }

  /// The digits of the thread's consecutive keys; any past the tile's end.
  [[nodiscard]] std::vector<Value> read_digits(KernelBuilder& kernel) const {
    const Elements keys = sort.keys(row(kernel)).from(tile(kernel) * tile_size);
    std::vector<Value> digits;
    for (const Number& key :
         keys.read_run(kernel.thread_index() * keys_per_thread, keys_per_thread, length(kernel))) {
      const Value shifted = sort.rank_of(key.real) >> convert(shift_, key.real.type());
      digits.push_back(convert(shifted, Type::u32) & (radix - 1));
    }
    return digits;
  }

  /// Of `[rows, radix, tiles]`, the line for the group's row and the thread's digit.
  [[nodiscard]] Elements line_of(KernelBuilder& kernel, const Elements& counts) const {
    return counts.from(scaled(row(kernel), counts_stride_)).from(kernel.thread_index() * tiles());
  }

  const SortParameters sort;

 private:
  const Divisor& tiles_;
  const Value& counts_stride_;
  const Value& shift_;
};

/// For each row and digit, how many keys have it up to the end of each tile.
Array count_digits(GpuBackend& backend, SortJob job, int shift) {
  job.values = job.order = std::nullopt;
  const std::int64_t rows = job.keys.length(0);
  const std::int64_t tiles = ceil_div(job.keys.length(1), tile_size);
  const Array per_tile = backend.allocate(uint32, {rows * radix, tiles, 1});
  KernelCall call(backend, KernelKey::of("count_digits"));
  const DigitPass pass(call, job, shift);
  const Elements& counts = call.output(per_tile);

  call.launch(rows * tiles, [&](KernelBuilder& kernel) {
    const Value thread = kernel.thread_index();
    const Memory histogram = kernel.shared(uint32, radix);
    const std::vector<Value> digits = pass.read_digits(kernel);
    histogram.store(thread, kernel.u32(0));
    kernel.barrier();
    for (int i = 0; i < keys_per_thread; ++i) {
      kernel.when((thread * keys_per_thread) + i < pass.length(kernel),
                  [&] { histogram.atomic(ir::Combine::sum, digits[i], kernel.u32(1)); });
    }
    kernel.barrier();
    pass.line_of(kernel, counts).store(pass.tile(kernel), histogram.load(thread));
  });

  Array running = backend.allocate(uint32, per_tile.layout.shape);
  backend.scan({.input = per_tile, .result = running});
  return running;
}

/// The keys of a tile in shared memory, each as a tag: its digit and its place in the tile.
class Tags {
 public:
  static Value tag(Value digit, Value place) { return (place << digit_bits) | digit; }
  static Value digit(Value tag) { return tag & (radix - 1); }
  static Value place(Value tag) { return tag >> digit_bits; }

  explicit Tags(KernelBuilder& kernel)
      : kernel_(kernel), memory_(kernel.shared(uint32, tile_size + (tile_size / banks))) {}

  [[nodiscard]] Value at(Value slot) const { return memory_.load(padded(slot)); }

  /// Stores the threads' consecutive `tags` in the order of the low `bits` of their digits, stably.
  void sort(GroupScan& scan, const std::vector<Value>& tags, Value bits) const {
    const std::vector<Variable> own(tags.begin(), tags.end());
    kernel_.for_range(kernel_.u32(0), bits, kernel_.u32(2), [&](Value shift) {
      split(scan, own, shift);
      kernel_.barrier();
      for (int i = 0; i < keys_per_thread; ++i) {
        own[i].set(at((kernel_.thread_index() * keys_per_thread) + i));
      }
    });
  }

 private:
  static constexpr int banks = 32;

  /// A gap after every 32 slots spreads the threads' runs over the banks.
  static Value padded(Value slot) { return slot + (slot / banks); }

  /// Orders the tags by two bits. The counters of those four classes share a register within a
  /// thread, a byte each, and two registers across the group: the even classes and the odd.
  void split(GroupScan& scan, const std::vector<Variable>& own, Value shift) const {
    std::vector<Value> classes;
    std::vector<Value> ranks;
    Value counters = kernel_.u32(0);
    for (const Variable& tag : own) {
      classes.push_back((tag.get() >> shift) & 3);
      ranks.push_back((counters >> (classes.back() * 8)) & 0xFF);
      counters = counters + (1 << (classes.back() * 8));
    }
    const auto [before, all] = scan.sum({counters & 0x00FF00FF, (counters >> 8) & 0x00FF00FF});
    const Value even_starts = (all[0] + all[1]) << 16;
    const Value even = before[0] + even_starts;
    const Value odd = before[1] + even_starts + all[0];
    for (int i = 0; i < keys_per_thread; ++i) {
      const Value pair = select((classes[i] & 1) == 0, even, odd);
      const Value start = (pair >> ((classes[i] & 2) * 8)) & 0xFFFF;
      memory_.store(padded(start + ranks[i]), own[i].get());
    }
  }

  KernelBuilder& kernel_;
  Memory memory_;
};

/// Sorts each tile by the digit in shared memory first, so that neighbouring threads write to
/// neighbouring places.
void distribute(GpuBackend& backend, const SortJob& job, const Array& running, int shift,
                int bits) {
  KernelCall call(backend, KernelKey::of("distribute_by_digit"));
  const DigitPass pass(call, job, shift);
  const Elements& counts = call.input(running);
  const Value& used_bits = call.count(bits);

  call.launch(running.size() / radix, [&](KernelBuilder& kernel) {
    const Value thread = kernel.thread_index();
    const Value tile = pass.tile(kernel);
    const Value length = pass.length(kernel);
    std::vector<Value> own = pass.read_digits(kernel);
    for (int i = 0; i < keys_per_thread; ++i) {
      const Value place = (thread * keys_per_thread) + i;
      own[i] = Tags::tag(select(place < length, own[i], radix - 1), place);
    }

    GroupScan scan(kernel);
    const Elements line = pass.line_of(kernel, counts);
    const Value in_earlier_tiles = select(tile == 0, 0, line.load(maximum(tile, 1) - 1));
    const Value with_lesser_digits = scan.sum({line.load(pass.tiles() - 1)}).before[0];
    // For each digit, what to add to a slot of the sorted tile to get a place in the row.
    const Memory displacements = kernel.shared(uint32, radix);
    displacements.store(thread, with_lesser_digits + in_earlier_tiles);

    const Tags tags(kernel);
    tags.sort(scan, own, used_bits);
    std::vector<SortParameters::Entry> entries;
    for (int i = 0; i < keys_per_thread; ++i) {
      const Value slot = thread + (i * max_group_size);
      own[i] = tags.at(slot);
      const Value place = minimum(Tags::place(own[i]), length - 1);
      entries.push_back(pass.sort.read(pass.row(kernel), (tile * tile_size) + place));
      const Value digit = Tags::digit(own[i]);
      const Value leads = (slot > 0) & (Tags::digit(tags.at(maximum(slot, 1) - 1)) != digit);
      kernel.when(leads, [&] { displacements.store(digit, displacements.load(digit) - slot); });
    }
    kernel.barrier();
    for (int i = 0; i < keys_per_thread; ++i) {
      const Value slot = thread + (i * max_group_size);
      const Value place = displacements.load(Tags::digit(own[i])) + slot;
      kernel.when((slot < length) & (place < pass.sort.k()),
                  [&] { pass.sort.write(pass.row(kernel), place, entries[i]); });
    }
  });
}

void sort_by_digit(GpuBackend& backend, const SortJob& job, int shift, int bits) {
  const Array running = count_digits(backend, job, shift);
  if (fit_together(backend.limits(), {job.keys, job.labels, running, job.values, job.order})) {
    distribute(backend, job, running, shift, bits);
    return;
  }
  SortJob only_values = job;
  SortJob only_order = job;
  only_values.order = only_order.values = std::nullopt;
  if (job.values) distribute(backend, only_values, running, shift, bits);
  if (job.order) distribute(backend, only_order, running, shift, bits);
}

}  // namespace

void sort_by_radix(GpuBackend& backend, const SortJob& job) {
  const int key_bits = job.key_bits > 0 ? job.key_bits : 8 * itemsize(job.keys.dtype);
  const Shape& shape = job.keys.layout.shape;
  SortJob step = job;
  step.k = shape[1];
  int shift = 0;
  for (; shift + digit_bits < key_bits; shift += digit_bits) {
    const Array keys = backend.allocate(job.keys.dtype, shape);
    step.values = keys;
    if (job.order) step.order = backend.allocate(uint32, shape);
    sort_by_digit(backend, step, shift, digit_bits);
    step.keys = keys;
    step.labels = step.order;
  }
  SortJob last = job;
  last.keys = step.keys;
  last.labels = step.labels;
  sort_by_digit(backend, last, shift, key_bits - shift);
}

}  // namespace tercet::gpu
