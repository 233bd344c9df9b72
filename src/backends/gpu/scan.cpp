// Running totals. No group waits for another, so a line that is too long for one is cut into
// pieces: one pass totals them, the totals are scanned, and a second pass goes on from those.
#include "backends/gpu/scan.hpp"

#include <algorithm>
#include <optional>

#include "backends/gpu/building_blocks.hpp"
#include "core/integers.hpp"

namespace tercet::gpu {
namespace {

using ir::Combine;

// Along rows, a group takes a piece one tile at a time, and a thread consecutive elements of it.
constexpr int items_per_thread(DType dtype) { return itemsize(dtype) == 4 ? 8 : 4; }
constexpr std::int64_t tiles_per_piece = 4;
/// A row stays whole up to so many tiles: if the rows are too few to fill the device, and if not.
constexpr std::int64_t whole_tiles_of_few_rows = 8;
constexpr std::int64_t whole_tiles_of_many_rows = 64;

// Along columns, a thread takes a piece one block at a time.
constexpr int column_block = 8;
constexpr std::int64_t column_piece = 64;
/// A column stays whole up to this length if the columns fill the device.
constexpr std::int64_t whole_length_of_many_columns = 2048;

/// One pass over the pieces of `input`.
struct Pass {
  Array input;
  Combine how = Combine::sum;
  std::int64_t piece = 0;  ///< The length of each but the last.
  std::optional<Array> result = {};
  std::optional<Array> totals = {};   ///< Gets the total of each piece.
  std::optional<Array> carries = {};  ///< Has those totals, scanned.
};

/// Scans the pieces of each line of `[lines, length]`, beginning afresh every `period` elements.
void pass_along_rows(GpuBackend& backend, const Pass& pass, std::int64_t period) {
  const std::int64_t pieces = ceil_div(pass.input.length(1), pass.piece);
  const bool quads = has_quads(pass.input, 1) && pass.piece % 4 == 0;
  KernelCall call(backend, KernelKey::of("scan_rows", pass.how));
  const Elements& input = call.input(pass.input, quads);
  const Elements& carries = call.input(pass.carries);
  const Elements& result = call.output(pass.result, quads);
  const Elements& totals = call.output(pass.totals);
  const Divisor& pieces_per_line = call.divisor(pieces);
  const Divisor& row_length = call.divisor(period);
  const Value& line_length = call.stride(pass.input.length(1));
  const Value& piece_length = call.stride(pass.piece);

  call.launch(pass.input.length(0) * pieces, [&](KernelBuilder& kernel) {
    const int items = items_per_thread(input.dtype());
    const Value group = kernel.group_index();
    const auto [line, piece] = pieces_per_line.divide(group);
    const Value skipped = scaled(piece, piece_length);
    const Value origin = scaled(line, line_length) + skipped;
    const Value length = convert(minimum(piece_length, line_length - skipped), Type::u32);
    const Value may_start = carries.is_set() ? piece == 0 : kernel.constant(Type::boolean, true);
    const NumberVariable carry(carries.is_set() ? carries.read(maximum(group, 1) - 1)
                                                : zero(kernel, input.dtype()));

    kernel.for_range(kernel.u32(0), length, kernel.u32(max_group_size * items), [&](Value tile) {
      const Value first = tile + (kernel.thread_index() * items);
      Numbers values = input.from(origin).read_run(first, items, length);
      std::vector<Value> starts;
      for (Value column = row_length.divide(first)[1]; std::ssize(starts) < items;) {
        starts.push_back(may_start & (column == 0));
        column = select(column + 1 == row_length.value(), 0, column + 1);
      }
      carry.set(scan_runs(kernel, pass.how, values, starts, carry.get()));
      if (result.is_set()) result.from(origin).write_run(first, values, length);
    });
    // Only a line's last piece can end inside a tile, and nothing goes on from its total.
    if (totals.is_set()) {
      kernel.when(kernel.thread_index() == 0, [&] { totals.write(group, carry.get()); });
    }
  });
}

void scan_rows(GpuBackend& backend, const Scan& request) {
  const std::int64_t rows = request.input.length(0);
  const std::int64_t n = request.input.length(1);
  const std::int64_t tile = max_group_size * items_per_thread(request.input.dtype);
  const std::int64_t groups = backend.limits().resident_groups;

  if (n <= tile * (rows < groups ? whole_tiles_of_few_rows : whole_tiles_of_many_rows)) {
    const std::int64_t wanted = std::clamp(rows * n / groups, tile, tile * tiles_per_piece);
    std::int64_t rows_per_piece = std::max<std::int64_t>(wanted / n, 1);
    // Four rows of any length are a whole number of quads.
    if (rows_per_piece > 4) rows_per_piece -= rows_per_piece % 4;
    const Pass pass{.input = reshaped(request.input, {1, rows * n}),
                    .how = request.combine,
                    .piece = rows_per_piece * n,
                    .result = request.result};
    pass_along_rows(backend, pass, n);
    return;
  }

  const Array input = reshaped(request.input, {rows, n});
  const std::int64_t piece = tile * tiles_per_piece;
  const Array totals = backend.allocate(input.dtype, {rows, ceil_div(n, piece), 1});
  const Array carries = backend.allocate(input.dtype, totals.layout.shape);
  const Combine how = request.combine;
  pass_along_rows(backend, {.input = input, .how = how, .piece = piece, .totals = totals}, piece);
  scan_rows(backend, {.input = totals, .result = carries, .combine = how});
  pass_along_rows(
      backend,
      {.input = input, .how = how, .piece = piece, .result = request.result, .carries = carries},
      piece);
}

/// Scans the pieces of each column of `[outer, n, inner]`; neighbouring threads take neighbouring
/// columns.
void pass_along_columns(GpuBackend& backend, const Pass& pass) {
  const std::int64_t inner = pass.input.length(2);
  const std::int64_t pieces = ceil_div(pass.input.length(1), pass.piece);
  KernelCall call(backend, KernelKey::of("scan_columns", pass.how));
  const Elements& input = call.input(pass.input);
  const Elements& carries = call.input(pass.carries);
  const Elements& result = call.output(pass.result);
  const Elements& totals = call.output(pass.totals);
  const Divisor& columns = call.divisor(inner);
  const Divisor& pieces_per_column = call.divisor(pieces);
  const Value& n = call.count(pass.input.length(1));
  const Value& piece_length = call.count(pass.piece);
  const Value& outer_stride = call.stride(pass.input.length(1) * inner);
  const Value& row_stride = call.stride(inner);

  call.launch_threads(pass.input.length(0) * pieces * inner, [&](KernelBuilder& kernel, Value id) {
    const auto [band, column] = columns.divide(id);
    const auto [outer, piece] = pieces_per_column.divide(band);
    const Value origin = scaled(outer, outer_stride) + convert(column, outer_stride.type());
    const auto place = [&](Value row) { return origin + scaled(row, row_stride); };
    const Value first = piece * piece_length;
    const Value end = minimum(first + piece_length, n);
    const Value first_with_nothing_before = carries.is_set() ? kernel.u32(0) : first;
    const NumberVariable carry(carries.is_set()
                                   ? carries.read(maximum(id, columns.value()) - columns.value())
                                   : zero(kernel, input.dtype()));

    kernel.for_range(first, end, kernel.u32(column_block), [&](Value row) {
      Numbers block;
      for (int i = 0; i < column_block; ++i) {
        block.push_back(input.read(place(minimum(row + i, end - 1))));
      }
      const Number before = carry.get();
      Number running = block[0];
      for (int i = 0; i < column_block; ++i) {
        if (i > 0) running = combine(pass.how, running, block[i]);
        const Number total =
            select(row == first_with_nothing_before, running, combine(pass.how, before, running));
        kernel.when(row + i < end, [&] {
          if (result.is_set()) result.write(place(row + i), total);
          carry.set(total);
        });
      }
    });
    if (totals.is_set()) totals.write(id, carry.get());
  });
}

bool columns_stay_whole(const GpuBackend& backend, const Array& input) {
  const std::int64_t n = input.length(1);
  // Each thread has a block of loads in flight, so a quarter of the device's threads is enough.
  const bool many = 4 * (input.size() / n) >= backend.limits().resident_groups * max_group_size;
  return n <= (many ? whole_length_of_many_columns : column_piece);
}

Array totals_of_column_pieces(GpuBackend& backend, const Array& input, Combine how) {
  const std::int64_t pieces = ceil_div(input.length(1), column_piece);
  Array totals = backend.allocate(input.dtype, {input.length(0), pieces, input.length(2)});
  pass_along_columns(backend,
                     {.input = input, .how = how, .piece = column_piece, .totals = totals});
  return totals;
}

void scan_columns(GpuBackend& backend, const Scan& request) {
  Pass pass{.input = request.input,
            .how = request.combine,
            .piece = request.input.length(1),
            .result = request.result};
  if (!columns_stay_whole(backend, request.input)) {
    const Array totals = totals_of_column_pieces(backend, request.input, request.combine);
    pass.piece = column_piece;
    pass.carries = backend.allocate(totals.dtype, totals.layout.shape);
    scan_columns(backend, {.input = totals, .result = *pass.carries, .combine = request.combine});
  }
  pass_along_columns(backend, pass);
}

}  // namespace

void fold_columns(GpuBackend& backend, const Array& input, const Array& result, Combine how) {
  if (columns_stay_whole(backend, input)) {
    pass_along_columns(backend,
                       {.input = input, .how = how, .piece = input.length(1), .totals = result});
  } else {
    fold_columns(backend, totals_of_column_pieces(backend, input, how), result, how);
  }
}

void GpuBackend::scan(const Scan& request) {
  if (request.input.length(2) == 1) {
    scan_rows(*this, request);
  } else {
    scan_columns(*this, request);
  }
}

}  // namespace tercet::gpu
