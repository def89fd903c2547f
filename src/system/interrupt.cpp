#include "system/interrupt.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "core/clock.hpp"
#include "core/errors.hpp"

namespace cowrk {
namespace {

std::atomic<bool> exits_at_once = false;
std::atomic<time_point> interrupted_at;

struct {
  std::array<char, 128> words{};
  std::size_t size = 0;
  int code = 0;
} farewell;

void on_interrupt(int number) {
  if (const pid_t group = child_group; group > 0) ::kill(-group, SIGTERM);
  if (exits_at_once) {
    pollfd room{STDERR_FILENO, POLLOUT, 0};
    if (::poll(&room, 1, 0) > 0) std::ignore = ::write(STDERR_FILENO, farewell.words.data(), farewell.size);
    ::_exit(farewell.code);
  }
  if (!interrupted) {
    interrupted_at = clock::now();
    interrupted = true;
    return;
  }
  // `timeout` and process groups deliver one interrupt twice, and that must not cost the report.
  if (clock::now() - interrupted_at.load() < std::chrono::seconds(1)) return;
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace

void exit_on_interrupt(std::string_view last_words, int exit_code) {
  farewell.size = last_words.copy(farewell.words.data(), farewell.words.size());
  farewell.code = exit_code;
  exits_at_once = true;
  for (const int number : {SIGINT, SIGTERM}) std::ignore = std::signal(number, on_interrupt);
}

void defer_interrupts() noexcept { exits_at_once = false; }

void fail_if_interrupted() {
  if (interrupted) fail("interrupted during the set-up");
}

interrupts_blocked::interrupts_blocked() noexcept {
  sigset_t both;
  sigemptyset(&both);
  sigaddset(&both, SIGINT);
  sigaddset(&both, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &both, &before_);
}

interrupts_blocked::~interrupts_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace cowrk
