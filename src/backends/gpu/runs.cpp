// A thread walks a chunk of entries. It merges each run that ends there into the target, which no
// other thread touches in that launch. What it has of a run that goes on becomes one entry for the
// next launch, so a run of any length takes a few launches of even work.
#include "backends/gpu/runs.hpp"

#include "backends/gpu/building_blocks.hpp"
#include "core/integers.hpp"

namespace tercet::gpu {
namespace {

constexpr int chunk_entries = 32;

/// The entries whose loads are in flight together.
constexpr int batch_entries(bool quads) { return quads ? 4 : 8; }

using Row = std::vector<NumberVariable>;

Row zeros(KernelBuilder& kernel, const Elements& target) {
  Row row;
  for (int lane = 0; lane < target.lanes(); ++lane) row.emplace_back(zero(kernel, target.dtype()));
  return row;
}

Numbers get(const Row& row) {
  Numbers numbers;
  for (const NumberVariable& variable : row) numbers.push_back(variable.get());
  return numbers;
}

void set(const Row& row, const Numbers& numbers) {
  for (std::size_t lane = 0; lane < row.size(); ++lane) row[lane].set(numbers[lane]);
}

Numbers combine_each(ir::Combine how, Numbers earlier, const Numbers& later) {
  for (std::size_t i = 0; i < later.size(); ++i) earlier[i] = combine(how, earlier[i], later[i]);
  return earlier;
}

/// One thread's walk along its chunk.
class Walk {
 public:
  /// `target` starts at the thread's column.
  Walk(KernelBuilder& kernel, const Runs& runs, const Elements& target, Value rows, Value width)
      : kernel_(kernel),
        how_(runs.how),
        overwrite_(runs.overwrite),
        target_(target),
        rows_(rows),
        width_(width),
        open_key_(kernel.u32(no_row)),
        total_(zeros(kernel, target)) {}

  /// The key of the run that goes on, if any, and its total so far.
  [[nodiscard]] Value open_key() const { return open_key_.get(); }
  [[nodiscard]] Numbers total() const { return get(total_); }

  /// `keys` has one more than `values`: that of the next entry.
  void take(const std::vector<Value>& keys, const std::vector<Numbers>& values) const {
    const auto ends = [&](std::size_t i) { return (keys[i] != keys[i + 1]) & (keys[i] < rows_); };
    // All loads of the target come before the stores, which they could not be moved past.
    std::vector<Row> held;
    for (std::size_t i = 0; i < values.size() && !overwrite_; ++i) {
      held.push_back(zeros(kernel_, target_));
      kernel_.when(ends(i), [&] { set(held[i], target_.read_lanes(scaled(keys[i], width_))); });
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      add(keys[i] == open_key(), values[i]);
      kernel_.when(ends(i), [&] {
        target_.write_lanes(scaled(keys[i], width_),
                            overwrite_ ? total() : combine_each(how_, get(held[i]), total()));
      });
      open_key_.set(select(keys[i] == keys[i + 1], keys[i], no_row));
    }
  }

 private:
  void add(Value goes_on, const Numbers& values) const {
    const Numbers longer = combine_each(how_, total(), values);
    for (std::size_t lane = 0; lane < values.size(); ++lane) {
      total_[lane].set(select(goes_on, longer[lane], values[lane]));
    }
  }

  KernelBuilder& kernel_;
  ir::Combine how_;
  bool overwrite_;
  Elements target_;
  Value rows_;
  Value width_;
  Variable open_key_;
  Row total_;
};

/// The keys of a batch and of the entry after it.
std::vector<Value> read_keys(const Elements& keys, const EntryBatch& batch) {
  Numbers loaded = keys.read_run(batch.first, batch.count, batch.end);
  loaded.push_back(keys.read(minimum(batch.first + batch.count, batch.end - 1)));
  std::vector<Value> result;
  for (int i = 0; i <= batch.count; ++i) {
    result.push_back(select(batch.first + i < batch.end, loaded[i].real, no_row));
  }
  return result;
}

}  // namespace

bool suit_quads(const Array& values, const Array& target) {
  return itemsize(target.dtype) == 4 && target.length(1) % 4 == 0 && has_quads(target, 1) &&
         has_quads(values, values.layout.rank() - 1);
}

void merge_runs(KernelCall& call, const Runs& runs, const ReadEntries& read) {
  GpuBackend& backend = call.backend();
  const std::int64_t chunks = ceil_div(runs.keys.size(), chunk_entries);
  const std::int64_t threads_across = runs.target.length(1) / (runs.quads ? 4 : 1);
  Runs rest = runs;
  rest.keys = backend.allocate(uint32, {chunks});
  rest.overwrite = false;
  const Array rest_values = backend.allocate(runs.target.dtype, {chunks, runs.target.length(1)});

  call.choose(static_cast<int>(runs.how));
  call.choose(int{runs.overwrite});
  const Elements& keys = call.input(runs.keys, true);
  const Elements& target = call.output(runs.target, runs.quads);
  const Elements& open_keys = call.output(rest.keys);
  const Elements& open_totals = call.output(rest_values, runs.quads);
  const Divisor& across = call.divisor(threads_across);
  const Value& entries = call.count(runs.keys.size());
  const Value& rows = call.count(runs.target.length(0));
  const Value& width = call.stride(runs.target.length(1));

  call.launch_threads(chunks * threads_across, [&](KernelBuilder& kernel, Value thread) {
    const auto [chunk, place_across] = across.divide(thread);
    const Value column = place_across * target.lanes();
    const Walk walk(kernel, runs, target.from(column), rows, width);
    const int count = batch_entries(runs.quads);
    const Value end = minimum((chunk + 1) * chunk_entries, entries);
    kernel.for_range(chunk * chunk_entries, end, kernel.u32(count), [&](Value first) {
      const EntryBatch batch{.first = first, .count = count, .end = entries, .column = column};
      walk.take(read_keys(keys, batch), read(batch));
    });
    open_totals.from(column).write_lanes(scaled(chunk, width), walk.total());
    kernel.when(column == 0, [&] { open_keys.store(chunk, walk.open_key()); });
  });
  // Under `replace` a run's last entry is all that counts.
  if (chunks > 1 && runs.how != ir::Combine::replace) merge_runs(backend, rest, rest_values);
}

void merge_runs(GpuBackend& backend, const Runs& runs, const Array& values) {
  KernelCall call(backend, KernelKey::of("merge_runs"));
  const Elements& entries = call.input(values, runs.quads);
  const Value& width = call.stride(runs.target.length(1));
  merge_runs(call, runs, [&](const EntryBatch& batch) {
    std::vector<Numbers> rows;
    for (int i = 0; i < batch.count; ++i) {
      const Value entry = minimum(batch.first + i, batch.end - 1);
      rows.push_back(entries.from(batch.column).read_lanes(scaled(entry, width)));
    }
    return rows;
  });
}

}  // namespace tercet::gpu
