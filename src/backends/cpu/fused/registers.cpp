// Register allocation, by one scan over the steps.
#include <algorithm>
#include <map>
#include <utility>

#include "backends/cpu/fused/routine.hpp"

namespace tercet::cpu {
namespace {

/// The first and the last step at which a value needs its register.
struct Life {
  int first = -1;
  int last = -1;
};

std::vector<Life> find_lives(const Routine& routine, const std::vector<Section>& loops) {
  std::vector<Life> lives(routine.registers.size());
  for (int index = 0; index < std::ssize(routine.steps); ++index) {
    const Step& step = routine.steps[index];
    for (const int value : {step.arguments[0], step.arguments[1], step.arguments[2], step.result}) {
      if (value == no_register) continue;
      if (lives[value].first < 0) lives[value].first = index;
      lives[value].last = index;
    }
  }
  // What comes into a loop is needed again in its next turn, so it outlives the loop's last step.
  for (Life& life : lives) {
    const int last_use = life.last;
    for (const Section& loop : loops) {
      if (life.first < loop.first && last_use >= loop.first) {
        life.last = std::max(life.last, loop.last);
      }
    }
  }
  return lives;
}

}  // namespace

void share_registers(Routine& routine, const std::vector<Section>& loops) {
  const std::vector<Life> lives = find_lives(routine, loops);
  const std::vector<int> bits = std::exchange(routine.registers, {});
  std::vector<std::vector<int>> ending(routine.steps.size() + 1);
  for (int value = 0; value < std::ssize(lives); ++value) {
    if (lives[value].first >= 0) ending[lives[value].last].push_back(value);
  }

  std::vector<int> assigned(lives.size(), no_register);
  std::map<int, std::vector<int>> vacant;  // By width. The latest is the warmest in the cache.
  for (int index = 0; index < std::ssize(routine.steps); ++index) {
    Step& step = routine.steps[index];
    const int result = step.result;
    const bool is_new = result != no_register && assigned[result] == no_register;
    for (const int value : ending[index]) {
      if (assigned[value] != no_register) vacant[bits[value]].push_back(assigned[value]);
    }
    if (is_new) {
      std::vector<int>& choices = vacant[bits[result]];
      if (choices.empty()) {
        choices.push_back(static_cast<int>(routine.registers.size()));
        routine.registers.push_back(bits[result]);
      }
      assigned[result] = choices.back();
      if (lives[result].last > index) choices.pop_back();
    }
    if (result != no_register) step.result = assigned[result];
    for (int& argument : step.arguments) {
      if (argument != no_register) argument = assigned[argument];
    }
  }
}

}  // namespace tercet::cpu
