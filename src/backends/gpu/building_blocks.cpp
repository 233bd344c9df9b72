#include "backends/gpu/building_blocks.hpp"

namespace tercet::gpu {
namespace {

using Registers = GroupScan::Registers;

/// The threads that stand in for a subgroup on a device that has none.
constexpr int emulated_team_size = 16;

Registers select_each(Value condition, Registers a, const Registers& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = select(condition, a[i], b[i]);
  return a;
}

/// Gives `memories` one shared memory for each register.
void reserve(KernelBuilder& kernel, std::vector<Memory>& memories, const Registers& registers,
             int count) {
  for (std::size_t i = memories.size(); i < registers.size(); ++i) {
    memories.push_back(kernel.shared(ir::storing_dtype(registers[i].type()), count));
  }
}

void store_each(const std::vector<Memory>& memories, Value index, const Registers& registers) {
  for (std::size_t i = 0; i < registers.size(); ++i) memories[i].store(index, registers[i]);
}

Registers load_each(const std::vector<Memory>& memories, Value index, std::size_t count) {
  Registers registers;
  for (std::size_t i = 0; i < count; ++i) registers.push_back(memories[i].load(index));
  return registers;
}

class RegisterVariables {
 public:
  explicit RegisterVariables(const Registers& initial)
      : variables_(initial.begin(), initial.end()) {}

  [[nodiscard]] Registers get() const {
    Registers registers;
    for (const Variable& variable : variables_) registers.push_back(variable.get());
    return registers;
  }

  void set(const Registers& registers) const {
    for (std::size_t i = 0; i < registers.size(); ++i) variables_[i].set(registers[i]);
  }

 private:
  std::vector<Variable> variables_;
};

/// The total of the last run in a stretch of values, and whether that run starts in the stretch.
struct OpenRun {
  Value started;
  Number total;

  static OpenRun unpack(DType dtype, const Registers& registers) {
    return {registers[0] != 0, {dtype, registers[1], is_complex(dtype) ? registers[2] : Value()}};
  }

  [[nodiscard]] Registers pack() const {
    Registers registers = {convert(started, Type::u32), total.real};
    if (is_complex(total.dtype)) registers.push_back(total.imag);
    return registers;
  }

  [[nodiscard]] OpenRun then(ir::Combine how, const OpenRun& later) const {
    return {started | later.started,
            select(later.started, later.total, combine(how, total, later.total))};
  }
};

}  // namespace

NumberVariable::NumberVariable(const Number& initial) : dtype_(initial.dtype) {
  parts_.emplace_back(initial.real);
  if (is_complex(dtype_)) parts_.emplace_back(initial.imag);
}

Number NumberVariable::get() const {
  return {dtype_, parts_[0].get(), is_complex(dtype_) ? parts_[1].get() : Value()};
}

void NumberVariable::set(const Number& number) const {
  parts_[0].set(number.real);
  if (is_complex(dtype_)) parts_[1].set(number.imag);
}

Number zero(KernelBuilder& kernel, DType dtype) {
  return identity(kernel, ir::Combine::sum, dtype);
}

std::vector<NumberVariable> zero_variables(KernelBuilder& kernel, DType dtype, int count) {
  std::vector<NumberVariable> variables;
  variables.reserve(count);
  for (int i = 0; i < count; ++i) variables.emplace_back(zero(kernel, dtype));
  return variables;
}

void for_each_in_group(KernelBuilder& kernel, Value count, const std::function<void(Value)>& body) {
  kernel.for_range(kernel.thread_index(), count, kernel.u32(kernel.group_size()), body);
}

Value value_if(Value condition, Value otherwise, const std::function<Value()>& compute) {
  const Variable result(otherwise);
  condition.builder().when(condition, [&] { result.set(compute()); });
  return result.get();
}

Value partition_point(Value low, Value high, const std::function<Value(Value)>& is_before) {
  // Each turn settles one bit of the distance from `low`, the highest first.
  const Variable first(low);
  const Value one = low.constant(1);
  low.builder().for_range(leading_zeros(high - low), low.constant(32), one, [&](Value turn) {
    const Value next = minimum(first.get() + (one << (31 - turn)), high);
    first.set(select(is_before(next - 1), next, first.get()));
  });
  return first.get();
}

GroupScan::GroupScan(KernelBuilder& kernel)
    : kernel_(kernel),
      team_size_(kernel.subgroup_size() > 0 ? kernel.subgroup_size() : emulated_team_size) {}

/// What the thread `distance` earlier in the team has; any value where there is none.
Registers GroupScan::from_earlier(const Registers& own, int distance) {
  const Value thread = kernel_.thread_index();
  if (kernel_.subgroup_size() > 0) {
    Registers theirs;
    for (const Value value : own) {
      theirs.push_back(kernel_.shuffle(value, (thread - distance) & (team_size_ - 1)));
    }
    return theirs;
  }
  reserve(kernel_, exchange_, own, kernel_.group_size());
  store_each(exchange_, thread, own);
  kernel_.barrier();
  Registers theirs =
      load_each(exchange_, (thread - distance) & (kernel_.group_size() - 1), own.size());
  kernel_.barrier();
  return theirs;
}

GroupScan::Totals GroupScan::scan(const Registers& own, const Registers& initial,
                                  const Operator& merge) {
  const Value lane = kernel_.thread_index() & (team_size_ - 1);
  const Value team = kernel_.thread_index() / team_size_;
  const int teams = kernel_.group_size() / team_size_;

  Registers running = own;
  for (int distance = 1; distance < team_size_; distance *= 2) {
    const Registers longer = merge(from_earlier(running, distance), running);
    running = select_each(lane >= distance, longer, running);
  }
  const Registers before_in_team = from_earlier(running, 1);

  reserve(kernel_, team_totals_, own, teams);
  kernel_.when(lane == team_size_ - 1, [&] { store_each(team_totals_, team, running); });
  kernel_.barrier();
  const RegisterVariables all(initial);
  const RegisterVariables before_team(initial);
  kernel_.for_range(kernel_.u32(0), kernel_.u32(teams), kernel_.u32(1), [&](Value other) {
    before_team.set(select_each(other == team, all.get(), before_team.get()));
    all.set(merge(all.get(), load_each(team_totals_, other, own.size())));
  });
  kernel_.barrier();

  const Registers earlier = before_team.get();
  return {.before = select_each(lane == 0, earlier, merge(earlier, before_in_team)),
          .all = all.get()};
}

GroupScan::Totals GroupScan::sum(const Registers& own) {
  Registers zeros;
  for (const Value value : own) zeros.push_back(value.constant(0));
  return scan(own, zeros, [](Registers sums, const Registers& later) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = sums[i] + later[i];
    return sums;
  });
}

Number scan_runs(KernelBuilder& kernel, ir::Combine how, Numbers& values,
                 const std::vector<Value>& starts, const Number& carry) {
  std::vector<OpenRun> own = {{starts[0], values[0]}};
  for (std::size_t i = 1; i < values.size(); ++i) {
    own.push_back(own.back().then(how, {starts[i], values[i]}));
  }
  const DType dtype = carry.dtype;
  const auto merge = [&](const Registers& earlier, const Registers& later) {
    return OpenRun::unpack(dtype, earlier).then(how, OpenRun::unpack(dtype, later)).pack();
  };
  const OpenRun initial{kernel.constant(Type::boolean, false), carry};
  const auto totals = GroupScan(kernel).scan(own.back().pack(), initial.pack(), merge);

  const OpenRun before = OpenRun::unpack(dtype, totals.before);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = before.then(how, own[i]).total;
  return OpenRun::unpack(dtype, totals.all).total;
}

}  // namespace tercet::gpu
