// Sharing a scatter among threads, so that each element gets its terms in one fixed order.
//
// With many bins, each thread owns some of the target and picks out the updates that go there. With
// few, the updates are cut into parts, each part fills a table of its own, and the tables are
// merged in order. Floating-point sums that are long go through tables of twice the precision.
#include <algorithm>
#include <bit>
#include <vector>

#include "backends/cpu/primitives.hpp"
#include "backends/cpu/scatter_rows.hpp"
#include "backends/cpu/threads.hpp"
#include "core/integers.hpp"

namespace tercet::cpu {
namespace {

/// The most terms that an element may get one by one in its own precision.
constexpr int longest_plain_sum = 64;

/// A part of the work: those of some updates that go to some bins.
struct Selection {
  Range outer;
  Range updates;
  Range bins;
};

template <class Index>
class Scatterer {
 public:
  Scatterer(Backend& backend, const Scatter& request)
      : backend_(backend),
        request_(request),
        outer_(request.target.length(0)),
        bins_(request.target.length(1)),
        inner_(request.target.length(2)),
        updates_(request.source.length(1)),
        row_length_(request.indices.stride(2) == 0 ? inner_ : 1) {}

  void run() const {
    const std::int64_t parts = private_parts();
    const bool precise = needs_precision();
    const TableFunctions functions =
        table_functions(request_.target.dtype, request_.combine, precise);
    void* target = request_.target.buffer->handle;
    if (parts == 1 && !precise) return update_by_owners(functions, target);

    const std::int64_t size = request_.target.size();
    const BufferPtr tables = backend_.allocate(parts * size * functions.entry_bytes);
    parallel_for(parts * size, functions.entry_bytes,
                 [&](Range entries) { functions.reset(tables->handle, entries); });
    if (parts == 1) {
      update_by_owners(functions, tables->handle);
    } else {
      run_tasks(outer_ * parts, [&](std::int64_t task) {
        const std::int64_t part = task % parts;
        void* table =
            static_cast<std::byte*>(tables->handle) + (part * size * functions.entry_bytes);
        const Selection selection{.outer = share(outer_, outer_, task / parts),
                                  .updates = share(updates_, parts, part),
                                  .bins = {.last = bins_}};
        list(selection, [&](const Updates& updates) { functions.update(table, updates); });
      });
    }
    parallel_for(size, 4 * parts * functions.entry_bytes, [&](Range entries) {
      functions.finish(target, tables->handle, parts, size, entries);
    });
  }

 private:
  [[nodiscard]] std::int64_t update_work() const {
    return (inner_ * 2 * itemsize(request_.target.dtype)) + (16 * inner_ / row_length_);
  }

  /// The number of tables, each for a part of the updates.
  [[nodiscard]] std::int64_t private_parts() const {
    if (request_.combine == ir::Combine::replace || bins_ == 0) return 1;
    constexpr std::int64_t least_terms_per_bin = 16;
    const std::int64_t tasks = fixed_task_count(outer_ * updates_, update_work());
    return std::max(std::min(tasks / outer_, updates_ / (least_terms_per_bin * bins_)), 1L);
  }

  /// Whether some element may get a long sum. Counting the updates, if that is much cheaper than
  /// making them, spares a table as large as the target.
  [[nodiscard]] bool needs_precision() const {
    const bool rounds = request_.combine == ir::Combine::sum && is_inexact(request_.target.dtype);
    if (!rounds || updates_ <= longest_plain_sum) return false;
    if (updates_ >= bins_ * std::min<std::int64_t>(row_length_, longest_plain_sum)) return true;

    // Elements share counters by a hash, which can only overstate a count.
    const std::int64_t rows = outer_ * updates_ * (inner_ / row_length_);
    std::vector<std::uint8_t> counts(std::bit_ceil<std::uint64_t>(rows));
    bool crowded = false;
    list({{.last = outer_}, {.last = updates_}, {.last = bins_}}, [&](const Updates& updates) {
      for (int i = 0; i < updates.count; ++i) {
        crowded |= ++counts[mix_hash(0, updates.to[i]) & (counts.size() - 1)] > longest_plain_sum;
      }
    });
    return crowded;
  }

  void update_by_owners(const TableFunctions& functions, void* table) const {
    const auto update = [&](Range outer, Range bins) {
      list({.outer = outer, .updates = {.last = updates_}, .bins = bins},
           [&](const Updates& updates) { functions.update(table, updates); });
    };
    // Every owner reads all the indices, so there are no more of them than threads.
    const std::int64_t owners = std::min(
        {worthwhile_tasks(updates_, update_work()), ceil_div(get_num_threads(), outer_), bins_});
    if (owners <= 1) {
      parallel_for(outer_, updates_ * update_work(),
                   [&](Range outer) { update(outer, {.last = bins_}); });
    } else {
      run_tasks(outer_ * owners, [&](std::int64_t task) {
        update(share(outer_, outer_, task / owners), share(bins_, owners, task % owners));
      });
    }
  }

  /// Hands the selected updates to `use`, a batch at a time. Those of one element stay in order.
  template <class Use>
  void list(const Selection& selection, const Use& use) const {
    const Array& indices = request_.indices;
    const Array& source = request_.source;
    Updates batch;
    batch.source = source.data<std::byte>();
    batch.length = row_length_;
    batch.stride = source.stride(2);
    // A line of indices runs along the inner axis if they vary there, else along the updates.
    const bool varies = row_length_ < inner_;
    const std::int64_t lines = varies ? selection.updates.size() : 1;
    for (std::int64_t outer = selection.outer.first; outer < selection.outer.last; ++outer) {
      for (std::int64_t j = selection.updates.first; j < selection.updates.first + lines; ++j) {
        Line line{
            .index = indices.data<Index>() + (outer * indices.stride(0)) + (j * indices.stride(1)),
            .from = (outer * source.stride(0)) + (j * source.stride(1)),
            .to = outer * bins_ * inner_,
            .index_step = indices.stride(varies ? 2 : 1),
            .from_step = source.stride(varies ? 2 : 1),
            .to_step = varies ? 1 : 0};
        for (std::int64_t left = varies ? inner_ : selection.updates.size(); left > 0;) {
          const std::int64_t count = std::min<std::int64_t>(left, Updates::capacity - batch.count);
          line = append(line, count, selection.bins, batch);
          left -= count;
          if (batch.count < Updates::capacity / 2) continue;
          use(batch);
          batch.count = 0;
        }
      }
    }
    use(batch);
  }

  /// Indices, with the positions in the source and in bin 0 of the target that belong to them.
  struct Line {
    const Index* index;
    std::int64_t from;
    std::int64_t to;
    std::int64_t index_step;
    std::int64_t from_step;
    std::int64_t to_step;
  };

  /// Adds those of the line's next `count` updates that go to `owned`, and gives the rest of it.
  [[nodiscard]] Line append(Line line, std::int64_t count, Range owned, Updates& batch) const {
    const auto bins = static_cast<std::uint64_t>(bins_);
    const std::int64_t inner = inner_;
    std::int64_t size = batch.count;
    for (; count > 0; --count) {
      auto bin = static_cast<std::uint64_t>(std::int64_t{*line.index});
      if (bin >= bins) [[unlikely]]
        bin = wrap(*line.index);
      batch.from[size] = line.from;
      batch.to[size] = line.to + (static_cast<std::int64_t>(bin) * inner);
      size += bin - owned.first < static_cast<std::uint64_t>(owned.size());
      line.index += line.index_step;
      line.from += line.from_step;
      line.to += line.to_step;
    }
    batch.count = static_cast<int>(size);
    return line;
  }

  /// The bin of an index that is negative; or, after a report, one that nobody owns.
  [[nodiscard]] std::int64_t wrap(std::int64_t index) const {
    if (index < 0 && index >= -bins_) return index + bins_;
    if (request_.status != nullptr) report_failure(*request_.status, 0, index);
    return bins_;
  }

  Backend& backend_;
  const Scatter& request_;
  std::int64_t outer_;
  std::int64_t bins_;
  std::int64_t inner_;
  std::int64_t updates_;
  std::int64_t row_length_;  ///< The elements that one index moves.
};

}  // namespace

void scatter(Backend& backend, const Scatter& request) {
  with_index_type(request.indices.dtype,
                  [&]<class Index>(Index /*type*/) { Scatterer<Index>(backend, request).run(); });
}

}  // namespace tercet::cpu
