#include "distributed/last_words.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "core/text.hpp"

namespace tercet::distributed {
namespace {

bool is_unread_pipe(int descriptor) {
  struct stat status{};
  int unread = 0;
  return fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode) &&
         ioctl(descriptor, FIONREAD, &unread) == 0 && unread > 0;
}

}  // namespace

void say_last_words(const std::string& message) {
  std::fflush(stdout);
  std::fputs(text("tercet.distributed: {}\n", message).c_str(), stderr);
  std::fflush(stderr);

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while ((is_unread_pipe(STDOUT_FILENO) || is_unread_pipe(STDERR_FILENO)) &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace tercet::distributed
