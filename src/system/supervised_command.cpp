#include "system/supervised_command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <tuple>

#include "core/errors.hpp"
#include "system/cpu.hpp"
#include "system/process_list.hpp"
#include "text/strings.hpp"

namespace cowrk {

struct supervised_command::news {
  /// Once this is set, the rest no longer changes.
  std::atomic<bool> has_ended = false;
  /// The shell's, as waitpid gives it.
  int status = 0;
  /// A ring, of which `written` counts every byte ever put in.
  std::array<char, 4000> output{};
  std::size_t written = 0;
};

namespace {

using namespace std::chrono_literals;

/// How long after SIGTERM comes SIGKILL, and how long until a process that survives even that is left.
constexpr duration grace = 1s;
constexpr duration longest_ending = 5s;
constexpr std::size_t most_lines_shown = 15;

/// It lives in the child of a fork, where another thread may have held any lock. So it never allocates.
class supervisor_process {
 public:
  /// Standard input becomes the lifeline.
  supervisor_process(supervised_command::news& shared, int lifeline) : news_(shared) {
    // Neither Ctrl-C nor a signal to cowrk's group or name may end it before the command.
    ::setsid();
    ::prctl(PR_SET_NAME, "supervisor");
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    ::dup2(lifeline, STDIN_FILENO);
    ::closefrom(STDOUT_FILENO);
    // Nobody who reads cowrk's output should have to wait for this process.
    fill_standard_descriptors();
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    std::ignore = std::signal(SIGCHLD, SIG_DFL);
    child_signals_ = ::signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
  }

  [[noreturn]] void run(const char* command, const cpu_set_t* cpus) {
    start_shell(command, cpus);
    while (collect_children() && news_.status == 0 && await_event(-1, STDIN_FILENO)) {
    }
    keep_output();
    news_.has_ended = true;
    end_descendants();
    ::_exit(0);
  }

 private:
  void start_shell(const char* command, const cpu_set_t* cpus) {
    std::array<int, 2> pipe{-1, -1};
    const pid_t self = ::getpid();
    shell_ = ::pipe2(pipe.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
    if (shell_ < 0) news_.status = W_EXITCODE(127, 0);
    if (shell_ != 0) {
      output_ = pipe[0];
      ::fcntl(output_, F_SETFL, O_NONBLOCK);
      ::fcntl(output_, F_SETPIPE_SZ, 1U << 20U);
      return;
    }
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != self) ::_exit(127);
    if (cpus != nullptr) ::sched_setaffinity(0, sizeof *cpus, cpus);
    ::dup2(STDOUT_FILENO, STDIN_FILENO);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(pipe[1], stream);
    for (int number = 1; number < NSIG; ++number) std::ignore = std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    ::execl("/bin/sh", "sh", "-c", command, nullptr);
    ::_exit(127);
  }

  /// Returns whether any is left.
  bool collect_children() {
    while (true) {
      int status = 0;
      const pid_t ended = ::waitpid(-1, &status, WNOHANG | __WALL);
      if (ended <= 0) return ended == 0;
      if (ended == shell_ && !news_.has_ended) news_.status = status;
    }
  }

  /// Returns false if `lifeline` has closed.
  bool await_event(int milliseconds, int lifeline) {
    std::array<pollfd, 3> sources{{{lifeline, POLLIN, 0}, {child_signals_, POLLIN, 0}, {output_, POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), milliseconds);
    signalfd_siginfo signal{};
    std::ignore = ::read(child_signals_, &signal, sizeof signal);
    // A server that logs each request would otherwise wake this process for each.
    if (keep_output()) ::poll(sources.data(), 2, 5);
    return sources[0].revents == 0;
  }

  /// Empties the pipe once. Returns whether it held anything.
  bool keep_output() {
    static std::array<char, std::size_t{1} << 20U> buffer;
    const ssize_t size = ::read(output_, buffer.data(), buffer.size());
    if (size <= 0) return false;
    if (news_.has_ended) return true;
    std::string_view text(buffer.data(), static_cast<std::size_t>(size));
    text.remove_prefix(text.size() - std::min(text.size(), news_.output.size()));
    for (const char byte : text) news_.output[news_.written++ % news_.output.size()] = byte;
    return true;
  }

  /// Only children, whose ids cannot pass to another process before they are collected.
  static void signal_children(int number, bool only_outside_group) {
    numbered_entries processes("/proc");
    while (const std::optional<int> each = processes.next()) {
      const std::optional<process_stat> stat = stat_of(*each);
      if (stat && stat->parent == ::getpid() && !(only_outside_group && ::getpgid(*each) == ::getpid()))
        ::kill(*each, number);
    }
  }

  void end_descendants() {
    ::kill(0, SIGTERM);
    signal_children(SIGTERM, true);
    // It may have been paused.
    ::kill(0, SIGCONT);
    // The children of each that ends become ours, so this gets to all of them.
    for (const stopwatch waited; collect_children() && waited.elapsed() < longest_ending;) {
      if (waited.elapsed() > grace) signal_children(SIGKILL, false);
      await_event(10, -1);
    }
  }

  supervised_command::news& news_;
  pid_t shell_ = -1;
  int child_signals_ = -1;
  /// The pipe's other end stays open here too, so that it never reads as closed.
  int output_ = -1;
};

[[noreturn]] void refuse_start() { fail("cannot start a process: {}", describe_errno(errno)); }

}  // namespace

supervised_command::supervised_command(const std::string& command, const std::vector<int>& cpus) {
  void* const page = ::mmap(nullptr, sizeof(news), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) refuse_start();
  news_.reset(new (page) news, [](news* shared) { ::munmap(shared, sizeof(news)); });
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) refuse_start();
  const descriptor far_end(pipe[0]);
  lifeline_ = descriptor(pipe[1]);
  const cpu_set_t allowed = cpu_set_of(cpus);

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child = ::fork();
  if (child == 0)
    supervisor_process(*news_, far_end.get()).run(command.c_str(), cpus.empty() ? nullptr : &allowed);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (child < 0) refuse_start();
  supervisor_ = child;
}

supervised_command::~supervised_command() { stop(); }

void supervised_command::stop() noexcept {
  release();
  while (supervisor_ > 0 && ::waitpid(supervisor_, nullptr, 0) < 0 && errno == EINTR) {
  }
  supervisor_ = 0;
}

std::string supervised_command::ending() const {
  siginfo_t ended{};
  ::waitid(P_PID, static_cast<id_t>(supervisor_), &ended, WEXITED | WNOHANG | WNOWAIT);
  if (!news_->has_ended) return ended.si_pid != 0 ? "lost its supervisor to a signal" : "";
  const int status = news_->status;
  if (!WIFSIGNALED(status)) return fmt::format("exited with {}", WEXITSTATUS(status));
  const char* const name = ::sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("was ended by SIG{}", name)
                         : fmt::format("was ended by signal {}", WTERMSIG(status));
}

std::string supervised_command::last_lines() const {
  const auto& ring = news_->output;
  std::string text;
  for (std::size_t i = news_->written - std::min(news_->written, ring.size()); i < news_->written; ++i)
    text += ring[i % ring.size()];
  // A line whose start is missing may hold the rest of a secret, which could no longer be recognised.
  if (news_->written > ring.size()) text.erase(0, text.find('\n'));
  std::string_view lines = trim(text);
  while (static_cast<std::size_t>(std::ranges::count(lines, '\n')) >= most_lines_shown)
    take_until(lines, '\n');
  return std::string(lines);
}

}  // namespace cowrk
