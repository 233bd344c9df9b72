#include "core/machine.hpp"

#include <hwy/timer.h>
#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "core/integers.hpp"

namespace tercet {
namespace {

/// The cores' worth of time that the control group in `folder` grants, in either version's files.
std::int64_t granted_cores(const std::string& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : INT64_MAX;
}

/// The tightest grant among the process's control groups and their ancestors.
std::int64_t granted_cores() {
  std::int64_t cores = INT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // "number:controllers:/path"
    const std::size_t first = line.find(':') + 1;
    const std::size_t last = line.find(':', first);
    const std::string controllers = line.substr(first, last - first);
    const bool limits_time = ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!controllers.empty() && !limits_time) continue;
    const std::string root = "/sys/fs/cgroup/" + controllers;
    for (std::string path = line.substr(last + 1);; path.resize(path.rfind('/'))) {
      cores = std::min(cores, granted_cores(root + path));
      if (!path.starts_with('/')) break;
    }
  }
  return cores;
}

struct sysinfo system_totals() {
  struct sysinfo totals{};
  sysinfo(&totals);
  return totals;
}

}  // namespace

std::string processor_name() {
  std::array<char, 100> brand{};
  if (!hwy::platform::GetCpuString(brand.data())) return "CPU";
  const std::string name = brand.data();
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

int usable_cores() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
  const std::int64_t cores = known ? CPU_COUNT(&allowed) : get_nprocs();
  return static_cast<int>(std::min(cores, granted_cores()));
}

std::int64_t unused_memory() { return sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE); }

std::int64_t physical_memory() {
  const auto totals = system_totals();
  return static_cast<std::int64_t>(totals.totalram * totals.mem_unit);
}

std::int64_t swap_space() {
  const auto totals = system_totals();
  return static_cast<std::int64_t>(totals.totalswap * totals.mem_unit);
}

}  // namespace tercet
