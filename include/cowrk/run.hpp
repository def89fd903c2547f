#pragma once

#include <cowrk/scenario.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

namespace detail {
struct finished_run;
}

/// A run. Whatever is left at zero or empty gets the command line's default.
struct plan {
  std::string url;
  unsigned threads = 0;
  unsigned connections = 0;
  std::chrono::nanoseconds duration{};
  std::uint64_t requests = 0;
  double rate = 0;
  /// With none, each connection sends GET requests to `url`.
  std::vector<scenario> scenarios;
  scenario_function setup;
  /// For `user::args`.
  std::vector<std::string> args;
  /// Any other flags of a single run, such as {"--executor", "epoll", "--check", "p99<20ms"}.
  std::vector<std::string> flags;
};

/// The figures of a run, or of one of its steps. docs/results.md defines them.
class figures {
 public:
  [[nodiscard]] std::uint64_t sent() const;
  [[nodiscard]] std::uint64_t responses() const;
  [[nodiscard]] std::uint64_t failed() const;
  /// Socket errors, timeouts and statuses of 400 or more.
  [[nodiscard]] std::uint64_t errors() const;
  [[nodiscard]] const std::map<int, std::uint64_t>& statuses() const;
  [[nodiscard]] double per_second() const;
  [[nodiscard]] std::chrono::duration<double, std::micro> mean_latency() const;
  /// `latency(99)` is the 99th percentile, and `latency(100)` the maximum.
  [[nodiscard]] std::chrono::microseconds latency(double percentile) const;

 protected:
  static constexpr std::size_t whole_run = SIZE_MAX;

  figures(std::shared_ptr<const detail::finished_run> run, std::size_t step)
      : run_(std::move(run)), step_(step) {}

 private:
  friend class summary;

  std::shared_ptr<const detail::finished_run> run_;
  std::size_t step_;
};

class summary : public figures {
 public:
  /// Throws std::out_of_range if no step has that name.
  [[nodiscard]] figures step(std::string_view name) const;
  /// Whether every --check passed and some request got a response.
  [[nodiscard]] bool passed() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  /// The report that the command prints with --latency and --details.
  [[nodiscard]] std::string text() const;
  /// The result file, which holds every figure.
  [[nodiscard]] std::string json() const;

 private:
  friend summary run(const plan& what);
  explicit summary(std::shared_ptr<const detail::finished_run> run) : figures(std::move(run), whole_run) {}
};

/// Runs the plan, printing no report and handling no signals.
/// Throws a `setup_error` for a bad plan, a server that cannot be reached, or an exception in a scenario.
summary run(const plan& what);

/// cowrk's whole command line, with the scenarios that this program registers. Returns the exit code.
int run_command_line(int argc, char** argv);

}  // namespace cowrk
