#include <boost/json/parse.hpp>

#include <cmath>

#include "core/errors.hpp"
#include "metrics/table.hpp"
#include "report/json_node.hpp"
#include "report/older_results.hpp"
#include "report/result_fields.hpp"
#include "report/result_file.hpp"
#include "report/tail_json.hpp"
#include "report/versus_json.hpp"
#include "system/files.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

namespace json = boost::json;

using node = json_node;

metrics::histogram read_histogram(const node& from) {
  auto samples = metrics::decode(from_base64(from["histogram"].text()).value_or(""));
  if (!samples) from["histogram"].reject("is not an HdrHistogram of three digits");
  // Boost.JSON may be off by one in a double's last digit, and the sum is whole.
  if (samples->count() != from["count"].count() ||
      !samples->restore_exact(from["min"].count(), from["max"].count(), std::round(from["sum"].number()))) {
    from.reject("contradicts its histogram");
  }
  return std::move(*samples);
}

void read_value(const node& from, std::uint64_t& counter) { counter = from.count(); }
void read_value(const node& from, double& gauge) { gauge = from.number(); }
void read_value(const node& from, metrics::histogram& samples) { samples = read_histogram(from); }

/// A metric that is absent stays zero: it was zero, or the file is older than the metric.
template <class Record>
void read_metrics(const node& from, Record& record) {
  for (const metrics::metric& entry : metrics::all_metrics()) {
    entry.visit(record, [&](auto& value) {
      if (!entry.group().empty() && !from.has(entry.group())) return;
      const node group = entry.group().empty() ? from : from[entry.group()];
      if (group.has(entry.key())) read_value(group[entry.key()], value);
    });
  }
}

metrics::cause_counts read_causes(const node& from) {
  metrics::cause_counts causes;
  for (const auto& [cause, count] : from.members()) causes[cause] = count.count();
  return causes;
}

metrics::status_counts read_statuses(const node& from) {
  metrics::status_counts statuses;
  for (const auto& [code, count] : from.members()) {
    const auto status = parse_number<int>(code);
    if (!status) count.reject("is not a status code");
    statuses[*status] = count.count();
  }
  return statuses;
}

metrics::outcome_counts read_outcomes(const node& from) {
  metrics::outcome_counts outcomes;
  for (const metrics::outcome which : metrics::all_outcomes) outcomes[which] = from[name_of(which)].count();
  return outcomes;
}

/// `tally` is a step or the run itself.
template <class Record>
void read_measurements(const node& from, Record& tally) {
  // Every tally has these, so a file without them is damaged, not old.
  for (const char* name : {"requests", "errors", "latency_us"}) from.require(name);
  read_metrics(from, tally);
  tally.errors.causes = read_causes(from["errors"]["causes"]);
  tally.status = read_statuses(from["status"]);
  if (from.has("hanging")) tally.hanging = from["hanging"].integer();
  for (std::size_t code = 0; code < grpc_status_names.size() && from.has("grpc_status"); ++code) {
    const node counts = from["grpc_status"];
    if (counts.has(grpc_status_names[code]))
      tally.grpc_statuses[code] = counts[grpc_status_names[code]].count();
  }
  if (!from.has("outcomes")) {
    infer_outcomes(tally);
    return;
  }
  tally.outcomes = read_outcomes(from["outcomes"]);
  tally.good_status = read_statuses(from["last_status"]["good"]);
  tally.bad_status = read_statuses(from["last_status"]["bad"]);
}

metrics::interval read_interval(const node& from) {
  metrics::interval span{
      from["t_s"].number(),       from["length_s"].number(),
      from["responses"].count(),  from["errors"].count(),
      from["bytes_read"].count(), metrics::packed_histogram(read_histogram(from["latency_us"]))};
  if (from.has("status")) span.status = read_statuses(from["status"]);
  if (from.has("causes")) span.causes = read_causes(from["causes"]);
  if (from.has("ttft_us")) span.ttft = metrics::packed_histogram(read_histogram(from["ttft_us"]));
  if (from.has("events")) span.events = from["events"].count();
  if (from.has("active_user_s")) span.active_user_s = from["active_user_s"].number();
  if (from.has("server")) {
    const node used = from["server"];
    span.server = {used["cpu_time_s"].number(), used["context_switches"].count(),
                   used["peak_memory_bytes"].count()};
    if (from.has("answered_elsewhere")) span.answered_elsewhere = from["answered_elsewhere"].count();
    span.relate_server_use();
  }
  span.outcomes = from.has("outcomes") ? read_outcomes(from["outcomes"]) : infer_outcomes(span);
  return span;
}

metrics::timeline read_intervals(const node& from, std::size_t most) {
  if (from["interval_s"].number() < 1e-6) from["interval_s"].reject("is too short");
  return metrics::timeline(from["interval_s"].number(), from["intervals"].list(read_interval), most);
}

std::vector<metrics::step> read_steps(const node& from) {
  std::vector<metrics::step> steps;
  for (const auto& [name, step] : from.members()) {
    read_measurements(step, steps.emplace_back());
    steps.back().name = name;
    if (step.has("intervals")) steps.back().intervals = read_intervals(step, metrics::step::max_intervals);
  }
  return steps;
}

/// Each one's histogram is under `key`, if that is given.
std::vector<metrics::step> read_named_samples(const node& from, std::string_view key = {}) {
  std::vector<metrics::step> all;
  for (const auto& [name, samples] : from.members()) {
    metrics::step& added = all.emplace_back();
    added.name = name;
    added.latency = read_histogram(key.empty() ? samples : samples[key]);
    added.requests.sent = added.requests.responses =
        samples.has("completed") ? samples["completed"].count() : added.latency.count();
    if (samples.has("outcomes")) added.outcomes = read_outcomes(samples["outcomes"]);
  }
  return all;
}

metrics::generator_health read_health(const node& from) {
  return {from["name"].text(), from["cpu"].number(), from["busy"].number(), from["lag_p99_us"].count(),
          from["saturated"].flag()};
}

metrics::failure_sample read_failure(const node& from) {
  metrics::failure_sample sample{.at_s = from["t_s"].number(),
                                 .status = static_cast<unsigned>(from["status"].count())};
  for (const auto& [name, member] : failure_fields) sample.*member = from[name].text();
  return sample;
}

metrics::probe read_probe(const node& from) {
  metrics::probe read{from["rate"].number(),    from["achieved"].number(), from["p50_us"].count(),
                      from["p99_us"].count(),   from["errors"].count(),    from["failure"].text(),
                      from["limited_by"].text()};
  for (const metrics::speed_figure& figure : metrics::speed_figures) {
    if (from.has(figure.name)) read.speeds.*figure.member = from[figure.name].number();
  }
  return read;
}

metrics::check_verdict read_verdict(const node& from) {
  metrics::check_verdict read =
      older_verdict(from["name"].text(), from["passed"].flag(), from["observed"].text());
  if (from.has("verdict") && !read.passed()) {
    read.state = from["verdict"].choice<metrics::verdict>(metrics::verdict_names);
    if (read.passed()) from["verdict"].reject("contradicts \"passed\"");
  }
  if (from.has("source"))
    read.source = from["source"].choice<metrics::check_source>(metrics::check_source_names);
  if (from.has("value")) read.value = from["value"].number();
  return read;
}

void read_description(const node& from, metrics::run_result& result) {
  for (const auto& [name, member] : provenance_fields) result.origin.*member = from[name].text();
  for (const auto& [name, member] : count_fields) result.*member = from[name].count();
  for (const auto& [name, member] : flag_fields) result.*member = from[name].flag();
  result.origin.command_line = from["command_line"].list(&node::text);
  result.origin.started_at = from["started_at"].number();
  result.url = from["url"].text();
  result.executor = from["executor"].text();
  result.duration_s = from["duration_s"].number();
  for (const auto& [name, value] : from["settings"].members()) result.settings[name] = value.text();
  if (from.has("variant")) {
    for (const auto& [name, value] : from["variant"].members())
      result.variant.emplace_back(name, value.text());
  }
  result.shard = {from["shard"]["index"].count(), from["shard"]["count"].count()};
  if (result.shard.index < 1 || result.shard.index > result.shard.count)
    from["shard"].reject("is out of range");
}

metrics::run_result read_run(const node& from) {
  metrics::run_result result;
  read_description(from, result);
  read_measurements(from, result);
  for (const auto& [key, part] : metrics::agreed_tls_parts) {
    const std::string names = from.has("tls") && from["tls"].has(key) ? from["tls"][key].text() : "";
    for (const std::string_view name : split(names, ' ')) {
      if (!name.empty()) (result.agreed_tls.*part).emplace(name);
    }
  }
  if (from.has("server") && from["server"].has("cpus")) {
    result.server_cpus = from["server"]["cpus"].text();
    result.load_cpus = from["server"]["load_cpus"].text();
  }
  result.workers = from["generator"]["workers"].list(read_health);
  result.shards = from["generator"]["shards"].list(read_health);
  result.intervals = read_intervals(from, metrics::timeline::max_intervals);
  result.steps = read_steps(from["steps"]);
  result.targets = read_steps(from["targets"]);
  for (const auto& [name, tally] : from["scenario_checks"].members()) {
    result.scenario_checks.push_back({name, tally["passed"].count(), tally["failed"].count()});
  }
  result.checks = from["checks"].list(read_verdict);
  result.warnings = from["warnings"].list(&node::text);
  if (from.has("transactions")) result.transactions = read_named_samples(from["transactions"], "duration_us");
  if (from.has("metrics")) result.own_metrics = read_named_samples(from["metrics"]);
  if (from.has("grouped_by")) {
    result.grouped_by = from["grouped_by"].text();
    result.groups = read_steps(from["groups"]);
  }
  if (from.has("server_timing_us")) result.server_timings = read_named_samples(from["server_timing_us"]);
  read_tail(from, result);
  if (from.has("failures")) result.failures = from["failures"].list(read_failure);
  if (from.has("failure")) result.failure = from["failure"].text();
  if (from.has("cut_short")) result.cut_short = from["cut_short"].text();
  if (from.has("aborted_by")) result.aborted_by = read_verdict(from["aborted_by"]);
  if (from.has("search")) {
    const node search = from["search"];
    result.search = {search["rate"].number(), search["limited_by"].text(), search["probes"].list(read_probe)};
  }
  note_unrecorded_settings(result);
  result.facts = infer_facts(result.settings, result.paced);
  if (!from.has("facts")) {
    infer_why_cut_short(result);
    return result;
  }
  for (const auto& [name, member] : fact_fields) {
    // A file has only the facts that its release knew.
    if (from["facts"].has(name)) result.facts.*member = from["facts"][name].flag();
  }
  return result;
}

void require_balance(const node& from, const metrics::tally& tally) {
  if (!tally.is_balanced()) from["requests"].reject("does not add up");
}

metrics::run_result read_whole_run(const node& from) {
  metrics::run_result result = read_run(from);
  require_balance(from, result);
  for (const metrics::step& step : result.steps) require_balance(from["steps"][step.name], step);
  for (const metrics::step& target : result.targets) require_balance(from["targets"][target.name], target);
  for (const metrics::step& group : result.groups) require_balance(from["groups"][group.name], group);
  return result;
}

}  // namespace

metrics::run_result parse_update(std::string_view text) {
  const json::value document = json::parse(json::string_view(text.data(), text.size()));
  return read_run(node(document, ""));
}

std::vector<metrics::run_result> parse_results(std::string_view text) {
  if (trim(text).empty()) fail("it is empty");
  if (!trim(text).starts_with('{')) fail("it is not a cowrk result; write one with --json");
  boost::system::error_code problem;
  const json::value document = json::parse(json::string_view(text.data(), text.size()), problem);
  if (problem) fail("it is damaged: {}", problem.message());

  const json::value* format = document.get_object().if_contains("format");
  if (format == nullptr || !format->is_int64() || format->get_int64() < 1) {
    fail("it is not a cowrk result: it has no format number");
  }
  if (format->get_int64() > result_format) {
    fail("its format is {}, newer than the {} that this cowrk reads; upgrade cowrk", format->get_int64(),
         result_format);
  }
  const node root(document, "");
  std::vector<metrics::run_result> runs =
      root.has("runs") ? root["runs"].list(read_whole_run) : std::vector{read_whole_run(root)};
  if (runs.empty()) fail("it holds no runs");
  if (root.has("versus")) {
    if (runs.size() != 2) root["versus"].reject("needs two runs");
    runs.back().versus = read_duel(root["versus"]);
  }
  return runs;
}

std::vector<metrics::run_result> read_results(const std::string& path) {
  // PowerShell's ">" saves it as UTF-16.
  const std::optional<std::string> text = try_decode_text(read_file(path), {});
  try {
    if (!text) fail("it is not a cowrk result, or has been saved in another encoding than UTF-8");
    return parse_results(*text);
  } catch (const setup_error& problem) {
    fail("cannot use {}: {}", quote(path), problem.what());
  }
}

}  // namespace cowrk::report
