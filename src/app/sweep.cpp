#include <deque>

#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/load_flags.hpp"
#include "cli/process.hpp"
#include "cli/sweep_text.hpp"
#include "report/sweep.hpp"

namespace cowrk::cli {
namespace {

constexpr std::size_t max_variants = 10000;

struct variant {
  arguments given;
  metrics::named_values label;
};

void apply_value(arguments& given, const flag* entry, const std::string& value) {
  if (entry == nullptr) {
    // The URL. One that was given as well makes way for it.
    if (!given.operands.empty() && net::is_absolute_url(given.operands.front()))
      given.operands.erase(given.operands.begin());
    given.operands.insert(given.operands.begin(), value);
    return;
  }
  const std::string name(entry->name);
  const bool is_switch = entry->value_name.empty() || entry->has(flag::optional_value);
  const bool on =
      value == "on" || value == "true" || value == "yes" || (value == "1" && entry->value_name.empty());
  if (value == "off" || (is_switch && (value == "false" || value == "no" || value == "0"))) {
    given.flags.erase(name);
  } else if (entry->value_name.empty() && !on) {
    fail("--{} is a switch; sweep it like {}=off,on", name, name);
  } else {
    if (!entry->has(flag::repeats)) given.flags.erase(name);
    given.flags[name].push_back(is_switch && on ? "true" : value);
  }
}

/// Every variant so far, once with each value of one more flag.
std::vector<variant> multiply(const std::vector<variant>& variants, std::string_view sweep) {
  if (sweep.find('=') == std::string_view::npos)
    fail("{} has no values; write it like connections=1,10,100", quote(sweep));
  const auto [name, entry, separator, values] = sweep_text(sweep);
  if (name != "url" && (entry == nullptr || !entry->has(flag::shapes_load))) {
    fail("{} cannot be swept; use url, or the long name of a flag that shapes the load", quote(name));
  }
  for (const auto& [swept, value] : variants.front().label) {
    if (swept == name) fail("{} is swept twice; list all its values at once", name);
  }
  for (const std::string_view value : values) {
    if (value.empty() || std::count(values.begin(), values.end(), value) > 1)
      fail("a value of {} is empty or repeated", name);
  }
  if (variants.size() * values.size() > max_variants) fail("that makes more than {} variants", max_variants);

  std::vector<variant> product;
  for (const variant& base : variants) {
    for (const std::string_view& value : values) {
      variant& next = product.emplace_back(base);
      apply_value(next.given, entry, std::string(value));
      // Masked values would look alike, and so be taken for repeats of one variant.
      const std::string masked = mask_value(name, value);
      next.label.emplace_back(
          name, masked == value ? masked : fmt::format("{} #{}", masked, &value - values.data() + 1));
    }
  }
  return product;
}

}  // namespace

int sweep_command(const invocation& call) {
  for (const std::string_view name : {"hdr-log", "shard", "start-at", "debug"}) {
    for (const std::string_view many : {"sweep", "repeat"})
      call.given.refuse_together(many, name, "that is for a single run");
  }
  std::size_t repeats = 1;
  call.given.read("repeat", repeats, count_between{1, 100000});
  std::vector<variant> variants{{call.given, {}}};
  call.given.each("sweep", [&](const std::string& sweep) { variants = multiply(variants, sweep); });
  // Every variant is checked before the first one runs.
  std::deque<job> jobs;
  for (const variant& each : variants) jobs.emplace_back(call, each.given);

  std::vector<metrics::run_result> runs;
  std::string failure;
  const std::size_t total = repeats * variants.size();
  // Round by round, so that a machine whose speed drifts treats every variant alike.
  while (runs.size() < total && failure.empty() && !call.out.has_failed()) {
    const std::size_t index = runs.size() % variants.size();
    const std::string label =
        fmt::format("{}/{} {}", runs.size() + 1, total, metrics::label_of(variants[index].label));
    try {
      engine::run_outcome outcome = execute(call, jobs[index], {false, std::string(trim(label))});
      if (!outcome.failure.empty()) throw setup_error(outcome.failure);
      if (outcome.result.interrupted) break;
      outcome.result.variant = variants[index].label;
      runs.push_back(std::move(outcome.result));
      call.out.log_run(runs);
      if (call.peers.leads()) jobs[index].work->conclude(runs.back());
    } catch (const setup_error& problem) {
      if (runs.empty()) throw;
      failure = fmt::format("run {}: {}", trim(label), problem.what());
    }
  }

  int code = runs.empty() ? exit_no_response : exit_success;
  for (const metrics::run_result& result : runs) {
    if (code != exit_check_failed && exit_code_for(result) != exit_success) code = exit_code_for(result);
  }
  if (runs.size() < total)
    call.out.warn({fmt::format("the sweep ended after {} of its {} runs", runs.size(), total)});
  if (!runs.empty()) {
    call.out.print(report::format_sweep(runs));
    call.out.print_always(report::format_verdicts(report::sweep_verdicts(runs)));
    call.out.warn(report::sweep_warnings(runs));
    call.out.write_runs(runs);
  }
  call.out.finish(failure);
  return code;
}

}  // namespace cowrk::cli
