#include "app/server_under_test.hpp"

#include <csignal>
#include <thread>

#include "app/server_probe.hpp"
#include "client/route.hpp"
#include "core/errors.hpp"
#include "secrets/filter.hpp"
#include "system/cpu.hpp"
#include "system/interrupt.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::app {
namespace {

constexpr duration poll_period = std::chrono::milliseconds(2);

std::string with_port(std::string command, std::uint16_t port) {
  for (std::size_t at = 0; (at = command.find(port_placeholder, at)) != std::string::npos;)
    command.replace(at, port_placeholder.size(), std::to_string(port));
  return command;
}

bool is_quote(char c) { return c == '"' || c == '\''; }

/// As the shell would split it, though with nothing expanded.
std::vector<std::string> words_of(std::string_view command) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (quote != 0 ? c == quote : is_quote(c)) {
      quote = quote != 0 ? '\0' : c;
    } else if (c == '\\' && quote != '\'' && i + 1 < command.size()) {
      if (command[++i] != '\n') words.back() += command[i];
    } else if (quote != 0 || std::string_view(" \t\r\n;&|()<>`").find(c) == std::string_view::npos) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

std::vector<int> without(std::vector<int> cpus, const std::vector<int>& taken) {
  std::erase_if(cpus, [&](int cpu) { return std::ranges::count(taken, cpu) > 0; });
  return cpus;
}

std::string address_in(const engine::plan& plan) {
  return plan.network.unix_socket ? plan.network.unix_socket->text()
                                  : client::first_hop(plan, plan.url).text();
}

}  // namespace

server_under_test::server_under_test(server_options options)
    : options_(std::move(options)), port_(options_.port) {
  // The server may print them.
  secrets::learn_from_arguments(words_of(options_.command));
  // Quotes may also hold a whole command, as for sh -c.
  std::string unquoted = options_.command;
  std::erase_if(unquoted, is_quote);
  secrets::learn_from_arguments(words_of(unquoted));
}

void server_under_test::leave_room_for(const engine::plan& plan) {
  load_threads_ = std::max(load_threads_, plan.pin.empty() ? plan.threads : 0);
  std::ranges::copy(plan.pin, std::back_inserter(pinned_));
}

void server_under_test::divide_cpus() {
  const std::vector<int> all = cpus_by_core(0);
  if (options_.watched != 0) {
    server_cpus_ = cpus_by_core(options_.watched);
    load_cpus_ = without(all, server_cpus_);
    load_cpus_.resize(load_cpus_.size() >= load_threads_ ? load_threads_ : 0);
    return;
  }
  server_cpus_ = without(all, pinned_);
  if (server_cpus_.size() <= load_threads_) {
    server_cpus_ = all;
    return;
  }
  load_cpus_.assign(server_cpus_.end() - static_cast<std::ptrdiff_t>(load_threads_), server_cpus_.end());
  server_cpus_.resize(server_cpus_.size() - load_threads_);
}

void server_under_test::launch(engine::plan& plan) {
  if (starts_ == 0) divide_cpus();
  if (starts_ == 0 && options_.watched != 0) ++starts_;
  if (!process_ && options_.watched == 0) {
    if (port_ != 0 && !can_have_again(port_)) port_ = free_port();
    if (starts_ == 0 && (port_ == 0 || plan.network.unix_socket) && is_listening(plan))
      fail("something listens on {} already, and would be measured in place of {}", address_in(plan),
           options_.name);
    process_.emplace(with_port(options_.command, port_), server_cpus_);
    launched_at_ = clock::now();
    unavailable_since_ = never;
    ++starts_;
  }
  if (plan.pin.empty()) plan.pin = load_cpus_;
  plan.network.moved_port = {options_.port, port_};
  plan.network.tested = plan.url.server;
  plan.server_starts = starts_;
}

bool server_under_test::is_up(const engine::plan& plan, time_point deadline) {
  const readiness state =
      probe_server(plan, [&] { return ending().empty() && !interrupted && clock::now() < deadline; });
  if (state != readiness::unavailable) return state == readiness::ready;
  unavailable_since_ = std::min(unavailable_since_, clock::now());
  if (clock::now() - unavailable_since_ < options_.unavailable_limit) return false;
  // It is this server's usual answer, so the next starts need not wait.
  options_.unavailable_limit = {};
  return true;
}

bool server_under_test::start(engine::plan& plan, time_point deadline) {
  launch(plan);
  if (is_ready_) return true;
  const time_point limit = launched_at_ + options_.start_limit;
  while (process_ && !is_up(plan, std::min(deadline, limit))) {
    if (const std::string how = ending(); !how.empty())
      throw setup_error(with_last_words(fmt::format("{} {} before it answered", options_.name, how)));
    if (interrupted || clock::now() >= deadline) return false;
    if (clock::now() >= limit) {
      if (unavailable_since_ != never) break;
      process_->stop();
      throw setup_error(with_last_words(
          fmt::format("{} did not answer at {} within {}; if it needs longer, raise --start-timeout",
                      options_.name, address_in(plan), format_length(to_seconds(options_.start_limit)))));
    }
    std::this_thread::sleep_for(poll_period);
  }
  if (!process_ && !ending().empty()) fail("--watch: there is no process {}", options_.watched);
  begin_measuring(plan);
  is_ready_ = true;
  return true;
}

void server_under_test::begin_measuring(const engine::plan& plan) {
  const process_meter& meter =
      meter_.emplace(process_ ? process_->supervisor() : options_.watched, !process_);
  if (process_ && starts_ == 1 && !plan.network.unix_socket)
    is_proxy_ = !meter.may_listen_on(client::first_hop(plan, plan.url).port);
  if (!process_) serves_url_ = meter.may_listen_on(plan.url.server.port);
  if (is_proxy_) meter_.reset();
}

void server_under_test::pause() {
  if (meter_) paused_ = meter_->processes();
  for (const pid_t each : paused_) ::kill(each, SIGSTOP);
}

void server_under_test::resume() {
  for (const pid_t each : std::exchange(paused_, {})) ::kill(each, SIGCONT);
}

void server_under_test::release() {
  resume();
  meter_.reset();
  if (process_) process_->release();
}

void server_under_test::stop() {
  release();
  process_.reset();
  is_ready_ = false;
}

std::string server_under_test::ending() const {
  if (process_) return process_->ending();
  const std::optional<process_stat> watched = stat_of(options_.watched);
  return watched && !watched->has_ended ? "" : "ended";
}

std::string server_under_test::with_last_words(const std::string& message) const {
  if (!process_) return message;
  const std::string lines = secrets::mask_reply(process_->last_lines());
  if (lines.empty()) return message + "; it printed nothing";
  return fmt::format("{}; its last output was:\n  {}", message, trim(marked_lines("  | ", lines)));
}

std::string server_under_test::obituary(duration patience) const {
  for (const stopwatch waited; ending().empty(); std::this_thread::sleep_for(poll_period)) {
    if (waited.elapsed() >= patience) return {};
  }
  return with_last_words(fmt::format("{} {} during the run", options_.name, ending()));
}

metrics::server_use server_under_test::take_use() {
  if (!meter_) return {};
  const process_use used = meter_->take();
  has_missed_cpu_ = has_missed_cpu_ || !used.cpu;
  return {.cpu_time_s = to_seconds(used.cpu.value_or(duration())),
          .context_switches = used.context_switches,
          .peak_memory_bytes = used.peak_memory_bytes,
          .serves_url = serves_url_};
}

void server_under_test::glance() {
  if (meter_) meter_->glance();
}

void server_under_test::describe(const engine::plan& plan, metrics::run_result& result) const {
  if (is_proxy_) {
    result.warnings.push_back(
        fmt::format("no process of the command serves the port, so {} has no figures; for one in a "
                    "container, use --watch",
                    options_.name));
    return;
  }
  result.server_cpus = format_cpu_list(server_cpus_);
  std::vector<int> load = load_cpus_;
  std::ranges::copy(pinned_, std::back_inserter(load));
  result.load_cpus = format_cpu_list(load.empty() ? cpus_by_core(0) : load);
  if (result.requests.answered_elsewhere > 0 && !serves_url_) {
    result.warnings.push_back(
        fmt::format("several servers answered, and the watched one does not listen on the URL's port, {}, so "
                    "its CPU time per request is not known; give its URL",
                    plan.url.server.port));
  }
  if (!has_missed_cpu_) return;
  result.server.cpu_time_s = 0;
  result.relate_server_use();
  result.warnings.push_back(fmt::format(
      "{} ignores SIGCHLD, so its CPU time is known only to perf events, which this system does not allow",
      options_.name));
}

}  // namespace cowrk::app
