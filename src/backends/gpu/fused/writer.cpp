#include "backends/gpu/fused/writer.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "backends/gpu/fused/addressing.hpp"

namespace tercet::gpu {
namespace {

using ir::Combine;
using ir::Instruction;
using ir::Level;
using ir::Op;

/// How many threads' values are merged through shared memory between two barriers.
constexpr int shared_radix = 8;

/// Merges neighbours first, which is more accurate and has a shorter chain.
Value merge_pairwise(Combine how, std::vector<Value> values) {
  for (std::size_t gap = 1; gap < values.size(); gap *= 2) {
    for (std::size_t i = 0; i + gap < values.size(); i += 2 * gap)
      values[i] = combine(how, values[i], values[i + gap]);
  }
  return values.front();
}

class Writer {
 public:
  Writer(KernelBuilder& builder, const ir::Program& program, const Geometry& geometry)
      : builder_(builder),
        program_(program),
        geometry_(geometry),
        arguments_(declare_arguments()),
        addressing_(builder, program, geometry),
        rows_(addressing_.rows()) {
    declare_memories();
    for (Point& row : rows_) row.values.resize(program.code.size());
    run(rows_, Level::uniform, 0);
    run(rows_, Level::outer, 0);
    if (geometry.turns > 0) {
      write_stages();
    } else if (geometry.rank > geometry.outer_rank) {
      write_loop();
    }
  }

 private:
  [[nodiscard]] std::vector<Value> declare_arguments() const {
    std::vector<Value> arguments;
    arguments.reserve(program_.arguments.size());
    for (const Type type : program_.arguments) arguments.push_back(builder_.argument(type));
    return arguments;
  }

  void declare_memories() {
    Memory last_output;
    for (const ir::Operand& operand : program_.operands) {
      Memory& memory = memories_.emplace_back();
      if (operand.role == ir::Role::output) {
        last_output = memory = builder_.output(operand.dtype);
      } else if (is_bound(operand)) {
        memory = builder_.input(operand.dtype);
      }
    }
    for (std::size_t id = 0; id < memories_.size(); ++id) {
      if (program_.operands[id].in_place) memories_[id] = last_output;
    }
    if (program_.uses(Op::check)) status_ = builder_.output(uint32);
  }

  /// The numbers of the instructions of one level and stage, or of the reductions of one stage.
  [[nodiscard]] std::vector<int> select_code(Level level, int stage, bool reductions) const {
    std::vector<int> ids;
    for (int id = 0; std::cmp_less(id, program_.code.size()); ++id) {
      const Instruction& instruction = program_.code[id];
      if (instruction.level == level && instruction.stage == stage &&
          (instruction.op == Op::reduce) == reductions)
        ids.push_back(id);
    }
    return ids;
  }

  /// A row too long for registers: each lane adds up its share in a loop.
  void write_loop() {
    const std::vector<int> reductions = select_code(Level::outer, 1, true);
    std::vector<Variable> totals;
    for (const int id : reductions) {
      for (std::size_t row = 0; row < rows_.size(); ++row) totals.emplace_back(identity_for(id));
    }
    builder_.for_range(addressing_.first_step() + addressing_.lane(), addressing_.last_step(),
                       builder_.u32(geometry_.lanes), [&](Value step) {
                         Bundle points = addressing_.along(rows_, step);
                         run(points, Level::inner, 0);
                         const std::size_t per_row = points.size() / rows_.size();
                         for (auto total = totals.begin(); const int id : reductions) {
                           for (std::size_t row = 0; row < rows_.size(); ++row, ++total) {
                             total->set(combine(how(id), total->get(),
                                                merge_terms(id, std::span(points).subspan(
                                                                    row * per_row, per_row))));
                           }
                         }
                       });
    for (auto total = totals.begin(); const int id : reductions) {
      for (Point& row : rows_) row.values[id] = merge_lanes(how(id), (total++)->get());
    }
    run(rows_, Level::outer, 1);
  }

  /// A row that stays in registers, through every stage.
  void write_stages() {
    Point& row = rows_.front();
    std::vector<Bundle> turns;
    for (int turn = 0; turn < geometry_.turns; ++turn) {
      const Value step = addressing_.lane() + (turn * geometry_.lanes);
      turns.push_back(addressing_.along(rows_, minimum(step, addressing_.last_step() - 1)));
      if (turn + 1 < geometry_.turns) continue;
      for (Point& point : turns.back())
        point.valid = both(point.valid, step < addressing_.last_step());
    }
    const int last_stage = std::ranges::max(program_.code, {}, &Instruction::stage).stage;
    for (int stage = 0; stage <= last_stage; ++stage) {
      for (const int id : select_code(Level::outer, stage, true)) {
        std::vector<Value> terms;
        terms.reserve(turns.size());
        for (const Bundle& points : turns) terms.push_back(merge_terms(id, points));
        row.values[id] = merge_lanes(how(id), merge_pairwise(how(id), terms));
      }
      if (stage > 0) run(rows_, Level::outer, stage);
      for (Bundle& points : turns) {
        for (Point& point : points) inherit(point, row);
        run(points, Level::inner, stage);
      }
    }
  }

  void inherit(Point& point, const Point& row) const {
    for (std::size_t id = 0; id < row.values.size(); ++id) {
      if (program_.code[id].level != Level::inner) point.values[id] = row.values[id];
    }
  }

  [[nodiscard]] Combine how(int reduction) const {
    return static_cast<Combine>(program_.code[reduction].immediate);
  }

  [[nodiscard]] Value identity_for(int reduction) const {
    return identity(builder_, how(reduction), program_.code[reduction].type);
  }

  /// Merges what `points` of one row give to a reduction.
  [[nodiscard]] Value merge_terms(int reduction, std::span<const Point> points) const {
    std::vector<Value> terms;
    for (const Point& point : points) {
      const Value term = point.values[program_.code[reduction].arguments[0]];
      // The totals of a row that only stands in are dropped anyway.
      const bool counts = std::ranges::any_of(
          rows_, [&](const Point& row) { return row.valid.id() == point.valid.id(); });
      terms.push_back(counts ? term : select(point.valid, term, identity_for(reduction)));
    }
    return merge_pairwise(how(reduction), terms);
  }

  /// Gives every lane of a row the merge of all their values.
  Value merge_lanes(Combine merge, Value value) {
    const Value thread = builder_.thread_index();
    int gap = geometry_.along_rows ? 1 : max_group_size / geometry_.lanes;
    const int end = gap * geometry_.lanes;
    for (; gap < std::min(end, builder_.subgroup_size()); gap *= 2) {
      value = combine(merge, value,
                      builder_.shuffle(value, (thread ^ gap) & (builder_.subgroup_size() - 1)));
    }
    while (gap < end) {
      if (!scratch_.contains(value.type()))
        scratch_[value.type()] = builder_.shared(storing_dtype(value.type()), max_group_size);
      const Memory& scratch = scratch_[value.type()];
      const int count = std::min(end / gap, shared_radix);
      scratch.store(thread, value);
      builder_.barrier();
      std::vector<Value> values;
      values.reserve(static_cast<std::size_t>(count));
      for (int other = 0; other < count; ++other)
        values.push_back(scratch.load((thread & ~((count - 1) * gap)) + (other * gap)));
      builder_.barrier();
      value = merge_pairwise(merge, values);
      gap *= count;
    }
    return value;
  }

  /// Runs one level and stage at each point. Loads come first and stores last, so that a bundle's
  /// accesses can be single wide ones and are all in flight together.
  void run(Bundle& points, Level level, int stage) {
    const std::vector<int> ids = select_code(level, stage, false);
    // Lanes all compute what belongs to their row, and the first acts on it.
    const Value acts =
        level == Level::outer && geometry_.lanes > 1 ? addressing_.lane() == 0 : Value();
    for (const int id : ids) {
      if (program_.code[id].op == Op::input) load(points, id);
    }
    for (Point& point : points) {
      for (const int id : ids) compute(point, id, acts);
    }
    for (const int id : ids) {
      if (program_.code[id].op == Op::output) store(points, program_.code[id], acts);
    }
  }

  [[nodiscard]] bool is_one_access(const Bundle& points, const Instruction& access) const {
    return points.size() == 4 && geometry_.paces[access.immediate] == Pace::quad;
  }

  [[nodiscard]] Value register_index(const Instruction& access, Value position) const {
    const Value index = position.type() == Type::i32 ? bitcast(position, Type::u32) : position;
    return is_complex(program_.operands[access.immediate].dtype) ? (index * 2) + access.part
                                                                 : index;
  }

  [[nodiscard]] Value register_index(const Instruction& access, const Point& point) const {
    return register_index(access, point.positions[access.immediate]);
  }

  void load(Bundle& points, int id) const {
    const Instruction& input = program_.code[id];
    const Memory& memory = memories_[input.immediate];
    if (is_one_access(points, input)) {
      const std::array<Value, 4> quad = memory.load4(register_index(input, points[0]) >> 2);
      for (std::size_t member = 0; member < quad.size(); ++member)
        points[member].values[id] = quad[member];
      return;
    }
    const bool still = geometry_.paces[input.immediate] == Pace::still;
    for (Point& point : points) {
      point.values[id] = still && &point != points.data()
                             ? points[0].values[id]
                             : memory.load(register_index(input, point));
    }
  }

  void store(const Bundle& points, const Instruction& output, Value acts) const {
    const Memory& memory = memories_[output.immediate];
    const auto value = [&](std::size_t member) {
      return points[member].values[output.arguments[0]];
    };
    if (is_one_access(points, output)) {
      builder_.when(both(points[0].valid, acts), [&] {
        memory.store4(register_index(output, points[0]) >> 2,
                      {value(0), value(1), value(2), value(3)});
      });
      return;
    }
    for (std::size_t member = 0; member < points.size(); ++member) {
      builder_.when(both(points[member].valid, acts),
                    [&] { memory.store(register_index(output, points[member]), value(member)); });
    }
  }

  void compute(Point& point, int id, Value acts) const {
    const Instruction& instruction = program_.code[id];
    const auto argument = [&](int number) { return point.values[instruction.arguments[number]]; };
    Value& result = point.values[id];
    switch (instruction.op) {
      case Op::input:
      case Op::output: break;
      case Op::argument: result = arguments_[instruction.immediate]; break;
      case Op::position: result = point.positions[instruction.immediate]; break;
      case Op::input_at: {
        // Loading the binding's first element in place of none needs no branch.
        const Value start = point.positions[instruction.immediate];
        const Value position = select(argument(1), start + convert(argument(0), start.type()), 0);
        result =
            select(argument(1),
                   memories_[instruction.immediate].load(register_index(instruction, position)), 0);
        break;
      }
      case Op::check:
        builder_.when(both(~argument(0), both(point.valid, acts)), [&] {
          builder_.report(status_, static_cast<int>(instruction.immediate), argument(1));
        });
        break;
      default: result = builder_.copy(program_, instruction, point.values);
    }
  }

  KernelBuilder& builder_;
  const ir::Program& program_;
  const Geometry& geometry_;
  std::vector<Value> arguments_;
  Addressing addressing_;
  Bundle rows_;
  std::vector<Memory> memories_;  ///< By operand.
  Memory status_;
  std::map<Type, Memory> scratch_;
};

}  // namespace

void write_fused_kernel(KernelBuilder& builder, const ir::Program& program,
                        const Geometry& geometry) {
  const Writer writer(builder, program, geometry);
}

}  // namespace tercet::gpu
