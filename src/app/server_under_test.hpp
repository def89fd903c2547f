#pragma once

#include <optional>

#include "engine/plan.hpp"
#include "system/process_meter.hpp"
#include "system/supervised_command.hpp"

namespace cowrk::app {

/// Stands for the server's port, in its command and in the URL.
inline constexpr std::string_view port_placeholder = "{{port}}";

struct server_options {
  /// What messages call it.
  std::string name = "the server";
  /// For the shell. It is empty if `watched` is set.
  std::string command;
  pid_t watched = 0;
  /// The one that the plans name. It is zero unless cowrk has picked it.
  std::uint16_t port = 0;
  duration start_limit = std::chrono::seconds(60);
  /// For so long from its first answer, a status of 503 is taken to mean that it is still starting.
  duration unavailable_limit = std::chrono::seconds(5);
};

/// A server that cowrk starts or watches, and whose use of the machine it measures.
class server_under_test {
 public:
  explicit server_under_test(server_options options);

  /// Before the first start, for each run: keeps CPUs for its threads.
  void leave_room_for(const engine::plan& plan);

  /// Starts it if it is not running, and points the plan at it. It does not wait.
  void launch(engine::plan& plan);
  /// The same, and waits until it answers. Returns false if `deadline` or a signal came first. Throws a
  /// setup_error if it ends, or does not answer within its own limit.
  bool start(engine::plan& plan, time_point deadline = never);
  /// Stops the processes that the last measurement has seen, until `resume`.
  void pause();
  void resume();
  /// Begins to end it. The next start waits for that.
  void release();
  void stop();

  /// Why it no longer runs, with its last words; empty if it does. It waits up to `patience` for such news,
  /// since a load may notice a server's end first.
  [[nodiscard]] std::string obituary(duration patience = {}) const;

  /// Since the last call. It holds nothing if the server's processes are not known.
  metrics::server_use take_use();
  void glance();
  /// Adds the CPUs, and any warning about the figures.
  void describe(const engine::plan& plan, metrics::run_result& result) const;
  [[nodiscard]] bool is_measured() const { return meter_.has_value(); }
  [[nodiscard]] std::size_t cpu_count() const { return server_cpus_.size(); }

 private:
  void divide_cpus();
  [[nodiscard]] bool is_up(const engine::plan& plan, time_point deadline);
  [[nodiscard]] std::string ending() const;
  [[nodiscard]] std::string with_last_words(const std::string& message) const;
  void begin_measuring(const engine::plan& plan);

  server_options options_;
  std::uint16_t port_;
  std::uint64_t load_threads_ = 0;
  std::vector<int> pinned_;
  std::vector<int> server_cpus_;
  /// Empty if the load has none of its own.
  std::vector<int> load_cpus_;

  std::optional<supervised_command> process_;
  time_point launched_at_;
  time_point unavailable_since_ = never;
  std::uint64_t starts_ = 0;
  bool is_ready_ = false;
  std::optional<process_meter> meter_;
  std::vector<pid_t> paused_;
  /// Another process serves its port, as in a container.
  bool is_proxy_ = false;
  bool serves_url_ = true;
  bool has_missed_cpu_ = false;
};

}  // namespace cowrk::app
