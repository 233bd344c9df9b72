// The entries are cut into chunks. Each run that ends in a chunk is merged into the target, whose
// row nothing else touches in that launch. What a chunk has of a run that goes on becomes one entry
// for the next launch, so a run of any length takes a few launches of even work.
#include "backends/gpu/runs.hpp"

#include <algorithm>

#include "backends/gpu/building_blocks.hpp"
#include "core/integers.hpp"

namespace tercet::gpu {
namespace {

/// Where rows have several columns, a thread walks a chunk of this many entries for its own.
constexpr int thread_chunk = 32;
/// Where they have one, a group scans a chunk of up to this many tiles.
constexpr std::int64_t most_tiles_per_chunk = 4;

/// The entries whose loads a thread has in flight together.
constexpr int batch_entries(bool quads) { return quads ? 4 : 8; }

/// The columns that a thread takes of one row.
class Lanes {
 public:
  Lanes(KernelBuilder& kernel, const Elements& target)
      : variables_(zero_variables(kernel, target.dtype(), target.lanes())) {}

  [[nodiscard]] Numbers get() const {
    Numbers numbers;
    for (const NumberVariable& variable : variables_) numbers.push_back(variable.get());
    return numbers;
  }

  void set(const Numbers& numbers) const {
    for (std::size_t i = 0; i < numbers.size(); ++i) variables_[i].set(numbers[i]);
  }

 private:
  std::vector<NumberVariable> variables_;
};

/// The parameters of one launch.
struct Level {
  Level(KernelCall& call, const Runs& runs, const Array& rest_keys, const Array& rest_values)
      : how(runs.how),
        overwrite(runs.overwrite),
        keys(call.input(runs.keys, true)),
        target(call.output(runs.target, runs.quads)),
        open_keys(call.output(rest_keys)),
        open_totals(call.output(rest_values, runs.quads)),
        entries(call.count(runs.keys.size())),
        rows(call.count(runs.target.length(0))),
        width(call.stride(runs.target.length(1))) {
    call.choose(static_cast<int>(how));
    call.choose(int{overwrite});
  }

  [[nodiscard]] Value key_or_none(Value entry) const {
    return select(entry < entries, keys.load(minimum(entry, entries - 1)), no_row);
  }

  ir::Combine how;
  bool overwrite;
  const Elements& keys;
  const Elements& target;
  const Elements& open_keys;    ///< For each chunk, the key of the run that goes on, if any,
  const Elements& open_totals;  ///< and its total there.
  const Value& entries;
  const Value& rows;
  const Value& width;
};

/// The keys of a thread's batch, and the rows whose runs end in it.
class Batch {
 public:
  /// It loads those rows at once: their loads could not be moved past the stores.
  Batch(KernelBuilder& kernel, const Level& level, const EntryBatch& batch)
      : kernel_(kernel), level_(level), target_(level.target.from(batch.column)) {
    const Numbers loaded = level.keys.read_run(batch.first, batch.count, batch.end);
    for (int i = 0; i < batch.count; ++i) {
      keys_.push_back(select(batch.first + i < batch.end, loaded[i].real, no_row));
    }
    keys_.push_back(level.key_or_none(batch.first + batch.count));
    for (int i = 0; i < batch.count && !level.overwrite; ++i) {
      held_.emplace_back(kernel, target_);
      kernel.when(ends_run(i), [&] { held_[i].set(target_.read_lanes(row(i))); });
    }
  }

  [[nodiscard]] Value key(int i) const { return keys_[i]; }

  /// The key of the last entry if its run goes on.
  [[nodiscard]] Value open_key() const {
    return select(keys_.back() == keys_.end()[-2], keys_.back(), no_row);
  }

  /// Takes the total of a run up to entry `i`, and merges it into the target if the run ends there.
  void settle(int i, Numbers total) const {
    kernel_.when(ends_run(i), [&] {
      for (std::size_t lane = 0; lane < total.size() && !level_.overwrite; ++lane) {
        total[lane] = combine(level_.how, held_[i].get()[lane], total[lane]);
      }
      target_.write_lanes(row(i), total);
    });
  }

 private:
  [[nodiscard]] Value ends_run(int i) const {
    return (keys_[i] != keys_[i + 1]) & (keys_[i] < level_.rows);
  }
  [[nodiscard]] Value row(int i) const { return scaled(keys_[i], level_.width); }

  KernelBuilder& kernel_;
  const Level& level_;
  Elements target_;
  std::vector<Value> keys_;  ///< With that of the next entry.
  std::vector<Lanes> held_;
};

void walk_chunk(KernelBuilder& kernel, const Level& level, const ReadEntries& read, Value chunk,
                Value column) {
  const int count = batch_entries(level.target.lanes() > 1);
  const Variable open_key(kernel.u32(no_row));
  const Lanes open_total(kernel, level.target);
  const Value end = minimum((chunk + 1) * thread_chunk, level.entries);
  kernel.for_range(chunk * thread_chunk, end, kernel.u32(count), [&](Value first) {
    const EntryBatch wanted{.first = first, .count = count, .end = level.entries, .column = column};
    const std::vector<Numbers> values = read(wanted);
    const Batch batch(kernel, level, wanted);
    Numbers total = open_total.get();
    for (int i = 0; i < count; ++i) {
      const Value goes_on = batch.key(i) == (i == 0 ? open_key.get() : batch.key(i - 1));
      for (std::size_t lane = 0; lane < total.size(); ++lane) {
        const Number& value = values[i][lane];
        total[lane] = select(goes_on, combine(level.how, total[lane], value), value);
      }
      batch.settle(i, total);
    }
    open_key.set(batch.open_key());
    open_total.set(total);
  });
  level.open_totals.from(column).write_lanes(scaled(chunk, level.width), open_total.get());
  kernel.when(column == 0, [&] { level.open_keys.store(chunk, open_key.get()); });
}

void scan_chunk(KernelBuilder& kernel, const Level& level, const ReadEntries& read, Value length) {
  const int count = batch_entries(false);
  const Value chunk = kernel.group_index();
  const Value start = chunk * length;
  const Value end = minimum(start + length, level.entries);
  const Variable open_key(kernel.u32(no_row));
  const NumberVariable open_total(zero(kernel, level.target.dtype()));
  kernel.for_range(start, end, kernel.u32(count * max_group_size), [&](Value tile) {
    const Value first = tile + (kernel.thread_index() * count);
    const EntryBatch wanted{
        .first = first, .count = count, .end = level.entries, .column = kernel.u32(0)};
    Numbers totals;
    for (const Numbers& value : read(wanted)) totals.push_back(value[0]);
    const Batch batch(kernel, level, wanted);
    std::vector<Value> starts = {(first == start) | (batch.key(0) != level.key_or_none(first - 1))};
    for (int i = 1; i < count; ++i) starts.push_back(batch.key(i) != batch.key(i - 1));
    open_total.set(scan_runs(kernel, level.how, totals, starts, open_total.get()));
    open_key.set(batch.open_key());
    for (int i = 0; i < count; ++i) batch.settle(i, {totals[i]});
  });
  kernel.when(kernel.thread_index() == max_group_size - 1, [&] {
    level.open_totals.write(chunk, open_total.get());
    level.open_keys.store(chunk, open_key.get());
  });
}

/// One group takes a few tiles if they are all, which saves a launch; otherwise as many groups as
/// fill the device share them.
std::int64_t group_chunk(const Limits& limits, std::int64_t entries) {
  const std::int64_t tile = batch_entries(false) * max_group_size;
  const std::int64_t tiles = ceil_div(entries, tile);
  if (tiles <= most_tiles_per_chunk) return tiles * tile;
  return std::min(ceil_div(tiles, limits.resident_groups), most_tiles_per_chunk) * tile;
}

}  // namespace

bool suit_quads(const Array& values, const Array& target) {
  return itemsize(target.dtype) == 4 && target.length(1) % 4 == 0 && has_quads(target, 1) &&
         has_quads(values, values.layout.rank() - 1);
}

void merge_runs(KernelCall& call, const Runs& runs, const ReadEntries& read) {
  GpuBackend& backend = call.backend();
  const std::int64_t width = runs.target.length(1);
  // Under `replace` a run's last entry is all that counts, so nothing has to be passed on.
  const bool accumulates = runs.how != ir::Combine::replace;
  const bool by_groups = width == 1 && accumulates;
  const std::int64_t chunk =
      by_groups ? group_chunk(backend.limits(), runs.keys.size()) : thread_chunk;
  const std::int64_t chunks = ceil_div(runs.keys.size(), chunk);
  Runs rest = runs;
  rest.keys = backend.allocate(uint32, {chunks});
  rest.overwrite = false;
  const Array rest_values = backend.allocate(runs.target.dtype, {chunks, width});

  const Level level(call, runs, rest.keys, rest_values);
  call.choose(int{by_groups});
  if (by_groups) {
    const Value& length = call.count(chunk);
    call.launch(chunks, [&](KernelBuilder& kernel) { scan_chunk(kernel, level, read, length); });
  } else {
    const std::int64_t threads_across = width / (runs.quads ? 4 : 1);
    const Divisor& across = call.divisor(threads_across);
    call.launch_threads(chunks * threads_across, [&](KernelBuilder& kernel, Value thread) {
      const auto [own_chunk, place] = across.divide(thread);
      walk_chunk(kernel, level, read, own_chunk, place * level.target.lanes());
    });
  }
  if (chunks > 1 && accumulates) merge_runs(backend, rest, rest_values);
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
