#include <fmt/format.h>

#include <cmath>

#include "metrics/figures.hpp"
#include "metrics/table.hpp"
#include "report/json_text.hpp"
#include "report/result_fields.hpp"
#include "report/result_file.hpp"
#include "report/tail_json.hpp"
#include "report/versus_json.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

namespace json = boost::json;

template <class Pairs>
json::object text_members(const Pairs& pairs) {
  json::object object;
  for (const auto& [name, value] : pairs) object[valid_utf8(name)] = json_string(value);
  return object;
}

template <class Owner, class Fields>
void put_fields(json::object& object, const Owner& owner, const Fields& fields) {
  for (const auto& [name, member] : fields) object[name] = owner.*member;
}

json::object histogram_json(const metrics::histogram& samples) {
  json::object object;
  object["count"] = samples.count();
  object["min"] = samples.min();
  object["mean"] = rounded(samples.mean(), 1e3);
  object["max"] = samples.max();
  object["stdev"] = rounded(samples.stdev(), 1e3);
  for (const double percent : {50.0, 75.0, 90.0, 99.0, 99.9, 99.99}) {
    object[fmt::format("p{}", percent)] = samples.percentile(percent);
  }
  object["sum"] = samples.sum();
  object["histogram"] = to_base64(metrics::encode(samples));
  return object;
}

/// The object under `name`, which is added if it is not there. Without a name, `parent` itself.
json::object& group_in(json::object& parent, std::string_view name) {
  if (name.empty()) return parent;
  json::value& group = parent[name];
  return group.is_object() ? group.get_object() : group.emplace_object();
}

template <class Record>
void put_metrics(json::object& object, const Record& record, const metrics::run_result& run) {
  for (const metrics::metric& entry : metrics::all_metrics()) {
    const bool always = entry.is_always_in(run);
    entry.visit(record, [&]<class Value>(const Value& value) {
      if constexpr (std::is_same_v<Value, metrics::histogram>) {
        if (always || value.count() > 0) group_in(object, entry.group())[entry.key()] = histogram_json(value);
      } else if (always || value != 0) {
        group_in(object, entry.group())[entry.key()] = value;
      }
    });
  }
}

json::object counts_json(const metrics::cause_counts& causes) {
  json::object object;
  for (const auto& [cause, count] : causes) object[cause] = count;
  return object;
}

json::object counts_json(const metrics::status_counts& statuses) {
  json::object object;
  for (const auto& [code, count] : statuses) object[std::to_string(code)] = count;
  return object;
}

json::object counts_json(const metrics::outcome_counts& outcomes) {
  json::object object;
  for (const metrics::outcome which : metrics::all_outcomes) object[name_of(which)] = outcomes[which];
  return object;
}

/// `record` is a step or the run itself.
template <class Record>
void put_measurements(json::object& object, const Record& record, const metrics::run_result& run) {
  // Keys are written in the order that they were added, and format 1 has these three first.
  for (const char* name : {"requests", "status", "errors"}) group_in(object, name);
  put_metrics(object, record, run);
  group_in(object, "requests")["per_second"] = rounded(run.per_second(record.requests.responses), 1e4);
  object["status"] = counts_json(record.status);
  group_in(object, "errors")["causes"] = counts_json(record.errors.causes);
  object["outcomes"] = counts_json(record.outcomes);
  object["last_status"] =
      json::object{{"good", counts_json(record.good_status)}, {"bad", counts_json(record.bad_status)}};
  if (record.hanging != 0) object["hanging"] = record.hanging;
  for (const metrics::figure_kind& rate : metrics::stream_rates()) {
    std::string_view key = rate.name;
    if (!rate.is_in(run)) continue;
    json::object& group = group_in(object, take_until(key, '.'));
    group[key] = rounded(run.per_second(record.*rate.counter), 1e4);
    group[rate.count_key] = record.*rate.counter;
  }
  for (std::size_t code = 0; code < grpc_status_names.size(); ++code) {
    if (record.grpc_statuses[code] > 0)
      group_in(object, "grpc_status")[grpc_status_names[code]] = record.grpc_statuses[code];
  }
}

json::object interval_json(const metrics::interval& span) {
  json::object object{
      {"t_s", rounded(span.end_s, 1e9)}, {"length_s", rounded(span.length_s, 1e9)},
      {"responses", span.responses},     {"errors", span.errors},
      {"bytes_read", span.bytes_read},   {"latency_us", histogram_json(span.latency.unpack())}};
  object["outcomes"] = counts_json(span.outcomes);
  if (!span.status.empty()) object["status"] = counts_json(span.status);
  if (!span.causes.empty()) object["causes"] = counts_json(span.causes);
  if (const metrics::histogram ttft = span.ttft.unpack(); ttft.count() > 0)
    object["ttft_us"] = histogram_json(ttft);
  if (span.events > 0) object["events"] = span.events;
  if (const metrics::server_use& used = span.server; used.is_measured()) {
    json::object& server = group_in(object, "server");
    if (used.cpu_per_request_us > 0) server["cpu_per_request_us"] = rounded(used.cpu_per_request_us, 1e3);
    server["cpu"] = rounded(used.cpu, 1e4);
    server["cpu_time_s"] = rounded(used.cpu_time_s, 1e9);
    server["peak_memory_bytes"] = used.peak_memory_bytes;
    server["context_switches"] = used.context_switches;
    if (span.answered_elsewhere > 0) object["answered_elsewhere"] = span.answered_elsewhere;
  }
  if (span.active_user_s > 0) object["active_user_s"] = rounded(span.active_user_s, 1e6);
  return object;
}

void put_intervals(json::object& object, const metrics::timeline& intervals) {
  object["interval_s"] = intervals.width_s();
  object["intervals"] = array_of(intervals.intervals(), interval_json);
}

json::object steps_json(const std::vector<metrics::step>& steps, const metrics::run_result& run) {
  json::object object;
  for (const metrics::step& step : steps) {
    json::object& own = object[valid_utf8(step.name)].emplace_object();
    put_measurements(own, step, run);
    if (!step.intervals.intervals().empty()) put_intervals(own, step.intervals);
  }
  return object;
}

json::object failure_json(const metrics::failure_sample& sample) {
  json::object object{{"t_s", rounded(sample.at_s, 1e6)}, {"status", sample.status}};
  for (const auto& [name, member] : failure_fields) object[name] = json_string(sample.*member);
  return object;
}

json::object health_json(const metrics::generator_health& health) {
  return {{"name", json_string(health.name)},
          {"cpu", rounded(health.cpu, 1e4)},
          {"busy", rounded(health.busy, 1e4)},
          {"lag_p99_us", health.lag_p99_us},
          {"saturated", health.saturated}};
}

json::object probe_json(const metrics::probe& probe) {
  json::object object{{"rate", probe.rate},
                      {"achieved", rounded(probe.achieved, 1e4)},
                      {"passed", probe.failure.empty()},
                      {"p50_us", probe.p50_us},
                      {"p99_us", probe.p99_us},
                      {"errors", probe.errors},
                      {"failure", json_string(probe.failure)},
                      {"limited_by", probe.limited_by}};
  for (const metrics::speed_figure& figure : metrics::speed_figures) {
    if (const double value = probe.speeds.*figure.member; value > 0)
      object[figure.name] = rounded(value, 1e4);
  }
  return object;
}

json::object verdict_json(const metrics::check_verdict& check) {
  json::object object{{"name", json_string(check.name)},
                      {"passed", check.passed()},
                      {"observed", json_string(check.observed)},
                      {"verdict", metrics::verdict_names.at(static_cast<std::size_t>(check.state))},
                      {"source", metrics::check_source_names.at(static_cast<std::size_t>(check.source))}};
  if (check.source == metrics::check_source::implied) object["implied"] = true;
  if (check.value) object["value"] = rounded(*check.value, 1e9);
  return object;
}

void put_description(json::object& object, const metrics::run_result& result) {
  object["format"] = result_format;
  for (const auto& [name, member] : provenance_fields) object[name] = json_string(result.origin.*member);
  object["command_line"] = array_of(result.origin.command_line, json_string);
  object["started_at"] = rounded(result.origin.started_at, 1e6);
  object["url"] = json_string(result.url);
  object["settings"] = text_members(result.settings);
  if (!result.variant.empty()) object["variant"] = text_members(result.variant);
  object["shard"] = json::object{{"index", result.shard.index}, {"count", result.shard.count}};
  object["executor"] = json_string(result.executor);
  put_fields(object, result, count_fields);
  // Format 1 has these two metrics here; put_metrics fills them in.
  for (const char* name : {"due", "iterations"}) object[name] = nullptr;
  put_fields(object, result, flag_fields);
  object["duration_s"] = result.duration_s;
  put_fields(group_in(object, "facts"), result.facts, fact_fields);
}

json::object result_json(const metrics::run_result& result) {
  json::object object;
  put_description(object, result);
  put_measurements(object, result, result);
  for (const auto& [key, part] : metrics::agreed_tls_parts) {
    if (const auto& names = result.agreed_tls.*part; !names.empty())
      group_in(object, "tls")[key] = json_string(metrics::listed(names));
  }

  if (!result.server_cpus.empty()) {
    group_in(object, "server")["cpus"] = json_string(result.server_cpus);
    group_in(object, "server")["load_cpus"] = json_string(result.load_cpus);
  }

  json::object& generator = group_in(object, "generator");
  generator["saturated"] = nullptr;  // format 1 has it first
  for (const auto& member : health_json(result.generator())) {
    if (member.key() != "name") generator[member.key()] = member.value();
  }
  generator["workers"] = array_of(result.workers, health_json);
  generator["shards"] = array_of(result.shards, health_json);

  put_intervals(object, result.intervals);
  object["steps"] = steps_json(result.steps, result);
  object["targets"] = steps_json(result.targets, result);
  for (const metrics::step& each : result.transactions)
    group_in(object, "transactions")[valid_utf8(each.name)] =
        json::object{{"duration_us", histogram_json(each.latency)},
                     {"completed", each.requests.responses},
                     {"outcomes", counts_json(each.outcomes)}};
  for (const metrics::step& each : result.own_metrics)
    group_in(object, "metrics")[valid_utf8(each.name)] = histogram_json(each.latency);
  if (!result.grouped_by.empty()) {
    object["grouped_by"] = json_string(result.grouped_by);
    object["groups"] = steps_json(result.groups, result);
  }
  for (const metrics::step& each : result.server_timings)
    group_in(object, "server_timing_us")[valid_utf8(each.name)] = histogram_json(each.latency);
  json::object& scenario_checks = object["scenario_checks"].emplace_object();
  for (const metrics::check_tally& check : result.scenario_checks) {
    scenario_checks[valid_utf8(check.name)] =
        json::object{{"passed", check.passed}, {"failed", check.failed}};
  }
  object["checks"] = array_of(result.checks, verdict_json);
  object["warnings"] = array_of(result.warnings, json_string);
  put_tail(object, result);
  if (!result.failures.empty()) object["failures"] = array_of(result.failures, failure_json);
  if (!result.failure.empty()) object["failure"] = json_string(result.failure);
  if (!result.cut_short.empty()) object["cut_short"] = json_string(result.cut_short);
  if (result.aborted_by) object["aborted_by"] = verdict_json(*result.aborted_by);
  if (const auto& search = result.search) {
    object["search"] = json::object{{"rate", search->rate},
                                    {"limited_by", search->limited_by},
                                    {"probes", array_of(search->probes, probe_json)}};
  }
  return object;
}

}  // namespace

std::string format_result(const metrics::run_result& result) { return format_json(result_json(result)); }

std::string format_runs(const std::vector<metrics::run_result>& runs) {
  json::object file{{"format", result_format}};
  if (!runs.empty() && metrics::duel_of(runs) != nullptr) file["versus"] = duel_json(runs);
  file["runs"] = array_of(runs, result_json);
  return format_json(file);
}

}  // namespace cowrk::report
