// Joining a job and leaving it, by a call or by exiting.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "backends/plugins.hpp"
#include "core/interrupt.hpp"
#include "core/per_process.hpp"
#include "core/text.hpp"
#include "distributed/last_words.hpp"
#include "distributed/launcher.hpp"
#include "distributed/session.hpp"
#include "distributed/watchdog.hpp"

namespace tercet::distributed {
namespace {

constexpr const char* joining = "init_process_group";

/// A forked child starts with none of it.
struct Job {
  std::mutex joining_mutex;
  std::mutex mutex;  ///< Guards the session.
  std::shared_ptr<Session> session;
  const MpiPlugin* mpi = nullptr;  ///< Set once MPI has been started.
  Placement placement;             ///< In MPI's world.

  [[nodiscard]] std::shared_ptr<Session> current() {
    const std::scoped_lock lock(mutex);
    return session;
  }

  void set(std::shared_ptr<Session> next) {
    const std::scoped_lock lock(mutex);
    session.swap(next);
  }

  void end(int status, const std::string& reason) const {
    say_last_words(text("rank {} {}; ending the job", placement.rank, reason));
    mpi->abort(status);
  }
};

/// The process in which MPI was started, or 0.
pid_t mpi_process = 0;

void leave_for_good() {
  Job& job = per_process<Job>();
  const std::shared_ptr<Session> session = job.current();
  if (session == nullptr) return;
  // Whatever set the check for interrupts may be gone by now.
  const Uninterruptible uninterruptible;
  try {
    session->leave_all(true);
    job.set(nullptr);
  } catch (const std::exception& error) {
    job.end(EXIT_FAILURE, text("could not leave ({})", error.what()));
  }
}

void on_process_exit(int status, void* /*unused*/) {
  const Job& job = per_process<Job>();
  if (job.mpi == nullptr) return;
  if (status != 0 && job.placement.hosts.size() > 1)
    job.end(status, text("exited with status {}", status));
  leave_for_good();
  job.mpi->finish();
}

template <class Entry>
auto load_engine(const char* engine, const char* library, const char* symbol, const char* advice) {
  try {
    return load_plugin<Entry>(library, symbol);
  } catch (const DeviceError& error) {
    throw DistError(text("{}: {} is not available: {}; {}", joining, engine, error.what(), advice));
  }
}

std::unique_ptr<Network> connect(Job& job, const std::optional<Launcher>& launcher,
                                 double timeout) {
  if (mpi_process != 0 && mpi_process != getpid())
    throw DistError(text("{}: MPI was started before this process was forked", joining));
  const MpiPlugin* mpi = load_engine<decltype(tercet_mpi_plugin)>(
      "MPI", "mpi", "tercet_mpi_plugin",
      "it takes a build with MPI, and that MPI's library on the loader's path");
  const Watchdog watchdog(joining, timeout);
  mpi->start(leave_for_good);
  // It runs before the handlers that were registered earlier, such as MPI's own.
  if (std::exchange(mpi_process, getpid()) == 0) on_exit(on_process_exit, nullptr);
  job.mpi = mpi;
  std::unique_ptr<Network> network = mpi->connect(job.placement);
  if (launcher && std::ssize(job.placement.hosts) < launcher->least_size) {
    throw DistError(
        text("{}: {} says that the job has at least {} ranks, and MPI finds {}; start it with the "
             "mpiexec of the MPI that Tercet was built for, or ask for the backend 'single'",
             joining, launcher->variable, launcher->least_size, job.placement.hosts.size()));
  }
  return network;
}

Settings choose_settings(const InitOptions& options, bool is_launched) {
  const std::string backend = options.backend.value_or(is_launched ? "mpi" : "single");
  if (backend != "single" && backend != "mpi" && backend != "nccl" && backend != "nccl+mpi") {
    throw ValueError(text("{}: backend must be 'single', 'mpi', 'nccl' or 'nccl+mpi', not '{}'",
                          joining, backend));
  }
  if (!(options.timeout > 0))
    throw ValueError(text("{}: timeout has to be positive, not {}", joining, options.timeout));
  return {
      .backend = backend, .timeout = options.timeout, .cards_stay_on_host = backend == "nccl+mpi"};
}

/// Left alone, each rank would start a thread for every core of the host.
void share_cores(const Placement& placement) {
  const auto neighbours = std::ranges::count(placement.hosts, placement.hosts[placement.rank]);
  if (neighbours == 1 || std::getenv("TERCET_NUM_THREADS") != nullptr) return;
  const auto share = static_cast<int>(std::thread::hardware_concurrency() / neighbours);
  set_num_threads(std::clamp(share, 1, get_num_threads()));
}

}  // namespace

void init_process_group(const InitOptions& options) {
  forbid_replay_of_communication();
  const std::optional<Launcher> launcher = find_launcher();
  Settings settings = choose_settings(options, launcher.has_value());
  Job& job = per_process<Job>();
  const std::scoped_lock lock(job.joining_mutex);
  if (job.current() != nullptr)
    throw DistError(text("{}: it has been called; call destroy_process_group first", joining));

  std::unique_ptr<Network> network;
  if (settings.backend == "mpi" || (launcher && settings.backend != "single"))
    network = connect(job, launcher, settings.timeout);
  if (settings.backend.starts_with("nccl")) {
    settings.cards = load_engine<decltype(tercet_nccl_plugin)>(
        "NCCL", "cuda", "tercet_nccl_plugin",
        "it takes a build with CUDA and nccl.h, and libnccl.so.2 on the loader's path");
  }
  const Placement placement = network != nullptr ? job.placement : Placement();
  share_cores(placement);
  job.set(std::make_shared<Session>(std::move(settings), placement, std::move(network)));
}

void destroy_process_group(const GroupOrWorld& group) {
  forbid_replay_of_communication();
  const char* function = name_of(Verb::leave);
  if (group) {
    const auto [session, team] = Member(function, group);
    session->leave(team);
    return;
  }
  current_session(function)->leave_all(false);
  per_process<Job>().set(nullptr);
}

bool is_initialized() { return per_process<Job>().current() != nullptr; }

std::shared_ptr<Session> current_session(const char* function) {
  std::shared_ptr<Session> session = per_process<Job>().current();
  if (session == nullptr) throw DistError(text("{}: call init_process_group first", function));
  return session;
}

}  // namespace tercet::distributed
