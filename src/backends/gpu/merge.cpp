// The union and the intersection of two sparse patterns.
//
// Merging them in order is a path with one step for each entry of either and one for the end of
// each row. Any point of it can be found by searching, so the path is cut into equal tiles, and a
// tile into equal stretches for its threads, however the entries are spread over the rows. A first
// pass walks the path and notes what each tile keeps; after a scan of the counts, a second one
// copies that to its place.
#include <array>

#include "backends/gpu/building_blocks.hpp"
#include "core/integers.hpp"

namespace tercet::gpu {
namespace {

/// Odd, so that the threads' stretches start in different banks of shared memory.
constexpr int steps_per_thread(DType index_dtype) { return itemsize(index_dtype) == 4 ? 11 : 7; }

/// A tile can take one step more than its share: see `Path::locate`.
constexpr int tile_capacity(DType dtype) { return max_group_size * steps_per_thread(dtype); }
constexpr int tile_share(DType dtype) { return tile_capacity(dtype) - 1; }

/// Each tile has a record of 32-bit words. It begins with the tile's first point. Then come a pair
/// for each entry that it keeps, and for each row that ends in it, the entries kept until then.
constexpr int header_words = 32;
constexpr int record_words(DType dtype) { return header_words + tile_capacity(dtype); }

/// One number for each of the two patterns.
struct Pair {
  /// In a packed pair, it marks the pattern that lacks an entry.
  static constexpr int absent = 0xFFFF;

  Value a;
  Value b;

  /// Numbers that count from a tile's start fit half a word each.
  static Pair unpack(Value word) { return {word & 0xFFFF, word >> 16}; }
  [[nodiscard]] Value pack() const { return a | (b << 16); }
};

/// A point of the path: the rows that have ended, and the entries that have been taken.
struct PathPoint {
  Value row;
  Value a;
  Value b;

  [[nodiscard]] Value steps() const { return row + a + b; }
  [[nodiscard]] PathPoint since(const PathPoint& start) const {
    return {row - start.row, a - start.a, b - start.b};
  }
};

/// The whole path, or a tile of it.
struct Path {
  Value rows;
  /// The entries up to the end of a row; for the row numbered `rows`, all of them.
  std::function<Pair(Value row)> row_end;
  std::function<Value(Value entry)> index_of_a;
  std::function<Value(Value entry)> index_of_b;

  /// The point after `steps` steps, or after one more if that would part two equal entries.
  [[nodiscard]] PathPoint locate(Value steps) const {
    const Value row = partition_point(steps.constant(0), rows, [&](Value candidate) {
      const Pair end = row_end(candidate);
      return end.a + end.b + candidate < steps;
    });
    const Pair previous = row_end(maximum(row, 1) - 1);
    const Pair begin{select(row == 0, 0, previous.a), select(row == 0, 0, previous.b)};
    const Pair end = row_end(row);
    const Value entries = steps - row;
    const Value a = partition_point(
        maximum(begin.a + end.b, entries) - end.b, minimum(end.a, entries - begin.b),
        [&](Value entry) { return index_of_a(entry) <= index_of_b(entries - 1 - entry); });
    const Value b = entries - a;
    return {row, a, value_if((a > begin.a) & (b < end.b), b, [&] {
              return select(index_of_a(a - 1) == index_of_b(b), b + 1, b);
            })};
  }
};

/// Both patterns as a kernel's parameters.
struct Patterns {
  Patterns(KernelCall& call, const Merge& request)
      : indptr_a(call.input(request.a.indptr)),
        indptr_b(call.input(request.b.indptr)),
        indices_a(call.input(request.a.indices)),
        indices_b(call.input(request.b.indices)),
        rows(call.count(request.a.indptr.size() - 1)) {}

  [[nodiscard]] Pair row_end(Value row) const {
    const Value next = minimum(row + 1, rows);
    return {convert(indptr_a.load(next), Type::u32), convert(indptr_b.load(next), Type::u32)};
  }

  const Elements& indptr_a;
  const Elements& indptr_b;
  const Elements& indices_a;
  const Elements& indices_b;
  const Value& rows;
};

/// The records of all tiles as a kernel's parameter.
class Records {
 public:
  Records(KernelCall& call, const Elements& words, DType dtype)
      : words_(words), stride_(call.stride(record_words(dtype))) {}

  [[nodiscard]] PathPoint start(Value tile) const {
    const auto word = [&](int i) { return record(tile).load(tile.constant(i)); };
    return {word(0), word(1), word(2)};
  }

  void set_start(Value tile, const PathPoint& point) const {
    int word = 0;
    for (const Value value : {point.row, point.a, point.b}) {
      record(tile).store(tile.constant(word++), value);
    }
  }

  [[nodiscard]] Elements body(Value tile) const {
    return record(tile).from(tile.constant(header_words));
  }

 private:
  [[nodiscard]] Elements record(Value tile) const { return words_.from(scaled(tile, stride_)); }

  const Elements& words_;
  const Value& stride_;
};

/// A record for each tile, and a last one that starts at the path's end.
Array cut_into_tiles(GpuBackend& backend, const Merge& request) {
  const DType dtype = request.a.indptr.dtype;
  const std::int64_t steps =
      request.a.indptr.size() - 1 + request.a.indices.size() + request.b.indices.size();
  const std::int64_t tiles = ceil_div(steps, tile_share(dtype));
  Array words = backend.allocate(uint32, {tiles + 1, record_words(dtype)});
  KernelCall call(backend, KernelKey::of("cut_merge_path"));
  const Patterns patterns(call, request);
  const Records records(call, call.output(words), dtype);
  const Value& all_steps = call.count(steps);

  call.launch_threads(tiles + 1, [&](KernelBuilder& /*kernel*/, Value tile) {
    const Path path{.rows = patterns.rows,
                    .row_end = [&](Value row) { return patterns.row_end(row); },
                    .index_of_a = [&](Value entry) { return patterns.indices_a.load(entry); },
                    .index_of_b = [&](Value entry) { return patterns.indices_b.load(entry); }};
    records.set_start(tile, path.locate(minimum(tile * tile_share(dtype), all_steps)));
  });
  return words;
}

/// Copies a tile to `shared`: the indices of `a`, those of `b`, and the packed ends of its rows.
Path load_tile(KernelBuilder& kernel, const Patterns& patterns, const Memory& shared,
               const PathPoint& start, const PathPoint& size) {
  const Type type = ir::stored_type(shared.dtype());
  const Value entries = size.a + size.b;
  const auto slot = [&](int i) { return kernel.thread_index() + (i * max_group_size); };
  std::vector<Value> indices;
  for (int i = 0; i < steps_per_thread(shared.dtype()); ++i) {
    const Value of_a = value_if(slot(i) < size.a, kernel.constant(type, 0),
                                [&] { return patterns.indices_a.load(start.a + slot(i)); });
    const Value of_b = value_if(slot(i) - size.a < size.b, kernel.constant(type, 0), [&] {
      return patterns.indices_b.load(start.b + slot(i) - size.a);
    });
    indices.push_back(of_a | of_b);
  }
  for_each_in_group(kernel, size.row + 1, [&](Value row) {
    const Pair end = patterns.row_end(start.row + row);
    const Pair within{minimum(end.a - start.a, size.a), minimum(end.b - start.b, size.b)};
    shared.store(entries + row, convert(within.pack(), type));
  });
  for (int i = 0; i < std::ssize(indices); ++i) {
    kernel.when(slot(i) < entries, [&] { shared.store(slot(i), indices[i]); });
  }
  kernel.barrier();
  return {
      .rows = size.row,
      .row_end =
          [=](Value row) { return Pair::unpack(convert(shared.load(entries + row), Type::u32)); },
      .index_of_a = [=](Value entry) { return shared.load(entry); },
      .index_of_b = [=](Value entry) { return shared.load(size.a + entry); }};
}

struct Step {
  Value keeps;
  Value ends_row;
  Value entry;  ///< A packed pair.
};

/// The steps from `point` until the path has had `end` of them. Two equal entries go in one.
std::vector<Step> walk(const Path& path, PathPoint point, Value end, int count, bool intersection) {
  std::vector<Step> steps;
  for (int i = 0; i < count; ++i) {
    const Value walking = point.steps() < end;
    const Pair row_end = path.row_end(point.row);
    const Pair has{walking & (point.a < row_end.a), walking & (point.b < row_end.b)};
    const Pair index{path.index_of_a(point.a), path.index_of_b(point.b)};
    const Pair takes{has.a & (~has.b | (index.a <= index.b)),
                     has.b & (~has.a | (index.b <= index.a))};
    const Pair entry{select(takes.a, point.a, Pair::absent),
                     select(takes.b, point.b, Pair::absent)};
    steps.push_back({.keeps = intersection ? takes.a & takes.b : takes.a | takes.b,
                     .ends_row = walking & ~(has.a | has.b),
                     .entry = entry.pack()});
    point = {point.row + convert(steps.back().ends_row, Type::u32),
             point.a + convert(takes.a, Type::u32), point.b + convert(takes.b, Type::u32)};
  }
  return steps;
}

/// Completes the records, and gives the number of entries kept up to the end of each tile.
Array walk_tiles(GpuBackend& backend, const Merge& request, const Array& words) {
  const DType dtype = request.a.indptr.dtype;
  const Array kept_by_tile = backend.allocate(uint32, {1, words.length(0) - 1, 1});
  KernelCall call(backend, KernelKey::of("walk_merge_path", request.intersection));
  const Patterns patterns(call, request);
  const Records records(call, call.output(words), dtype);
  const Elements& counts = call.output(kept_by_tile);

  call.launch(kept_by_tile.size(), [&](KernelBuilder& kernel) {
    const Value tile = kernel.group_index();
    const Value thread = kernel.thread_index();
    const int stretch = steps_per_thread(dtype);
    const PathPoint start = records.start(tile);
    const PathPoint size = records.start(tile + 1).since(start);
    const Memory shared = kernel.shared(dtype, tile_capacity(dtype) + 1);
    const Path path = load_tile(kernel, patterns, shared, start, size);
    const PathPoint first = path.locate(minimum(thread * stretch, size.steps()));
    const std::vector<Step> steps = walk(path, first, minimum((thread + 1) * stretch, size.steps()),
                                         stretch, request.intersection);

    Value own_count = kernel.u32(0);
    for (const Step& step : steps) own_count = own_count + convert(step.keeps, Type::u32);
    const auto [before, all] = GroupScan(kernel).sum({own_count});

    // The record is put together where the tile was, and leaves in consecutive words.
    Value place = before[0];
    Value row_place = all[0] + first.row;
    for (const Step& step : steps) {
      kernel.when(step.keeps | step.ends_row, [&] {
        shared.store(select(step.keeps, place, row_place),
                     convert(select(step.keeps, step.entry, place), ir::stored_type(dtype)));
      });
      place = place + convert(step.keeps, Type::u32);
      row_place = row_place + convert(step.ends_row, Type::u32);
    }
    kernel.barrier();
    for_each_in_group(kernel, all[0] + size.row,
                      [&](Value word) { records.body(tile).store(word, shared.load(word)); });
    kernel.when(thread == 0, [&] { counts.store(tile, all[0]); });
  });

  Array running = backend.allocate(uint32, kept_by_tile.layout.shape);
  backend.scan({.input = kept_by_tile, .result = running});
  return running;
}

/// The parts of a `Merged` that one launch fills.
struct Parts {
  std::optional<Array> indptr = {};
  std::optional<Array> indices = {};
  std::optional<Array> from_a = {};
  std::optional<Array> from_b = {};
};

void fill(GpuBackend& backend, const Merge& request, const Array& words, const Array& running,
          const Parts& parts) {
  const DType dtype = request.a.indptr.dtype;
  KernelCall call(backend, KernelKey::of("fill_merged", dtype));
  const Records records(call, call.input(words), dtype);
  const Elements& kept = call.input(running);
  const auto if_needed = [&](const Array& array) {
    return parts.indices ? std::optional(array) : std::nullopt;
  };
  const Elements& indices_a = call.input(if_needed(request.a.indices));
  const Elements& indices_b = call.input(if_needed(request.b.indices));
  const Elements& indptr = call.output(parts.indptr);
  const Elements& indices = call.output(parts.indices);
  const Elements& from_a = call.output(parts.from_a);
  const Elements& from_b = call.output(parts.from_b);
  const Value& entries_a = call.count(request.a.indices.size());
  const Value& entries_b = call.count(request.b.indices.size());

  call.launch(running.size(), [&](KernelBuilder& kernel) {
    const Value tile = kernel.group_index();
    const Value thread = kernel.thread_index();
    const PathPoint start = records.start(tile);
    const Value before = select(tile == 0, 0, kept.load(maximum(tile, 1) - 1));
    const Value count = kept.load(tile) - before;
    const Elements body = records.body(tile);

    for_each_in_group(kernel, count, [&](Value place) {
      const Pair entry = Pair::unpack(body.load(place));
      const Pair from{select(entry.a == Pair::absent, entries_a, start.a + entry.a),
                      select(entry.b == Pair::absent, entries_b, start.b + entry.b)};
      if (from_a.is_set()) from_a.store(before + place, from.a);
      if (from_b.is_set()) from_b.store(before + place, from.b);
      if (!indices.is_set()) return;
      const Value none = kernel.constant(ir::stored_type(dtype), 0);
      const Value in_a = entry.a != Pair::absent;
      indices.store(before + place,
                    value_if(in_a, none, [&] { return indices_a.load(from.a); }) |
                        value_if(~in_a, none, [&] { return indices_b.load(from.b); }));
    });
    if (!indptr.is_set()) return;
    const Value rows = records.start(tile + 1).row - start.row;
    for_each_in_group(kernel, rows, [&](Value row) {
      indptr.store(start.row + row + 1, before + body.load(count + row));
    });
    kernel.when((tile | thread) == 0, [&] { indptr.store(tile, tile); });
  });
}

}  // namespace

Merged GpuBackend::merge(const Merge& request) {
  const Array words = cut_into_tiles(*this, request);
  const Array running = walk_tiles(*this, request, words);
  std::uint32_t count = 0;
  download(*running.buffer, (running.size() - 1) * itemsize(uint32),
           std::as_writable_bytes(std::span(&count, 1)));

  const DType dtype = request.a.indptr.dtype;
  const Array indptr = allocate(dtype, request.a.indptr.layout.shape);
  const Array indices = allocate(dtype, {count});
  const Array from_a = allocate(dtype, {count});
  const Array from_b = allocate(dtype, {count});
  if (fit_together(limits(), {words, running, request.a.indices, request.b.indices, indptr, indices,
                              from_a, from_b})) {
    fill(*this, request, words, running, {indptr, indices, from_a, from_b});
  } else {
    fill(*this, request, words, running, {.indptr = indptr});
    fill(*this, request, words, running, {.indices = indices});
    fill(*this, request, words, running, {.from_a = from_a, .from_b = from_b});
  }
  return {.pattern = {.indptr = indptr, .indices = indices}, .from_a = from_a, .from_b = from_b};
}

}  // namespace tercet::gpu
