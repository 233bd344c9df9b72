// Lists the values of TERCET_CPU_TARGET that this machine runs.
#include <iostream>

#include "backends/cpu/target.hpp"

int main() {
  for (const auto target : tercet::cpu::supported_targets()) std::cout << name(target) << '\n';
}
