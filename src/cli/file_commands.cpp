// The commands that work on result files.

#include <deque>

#include "analysis/comparison.hpp"
#include "analysis/shard_merge.hpp"
#include "cli/commands.hpp"
#include "cli/load_flags.hpp"
#include "cli/manual.hpp"
#include "cli/process.hpp"
#include "core/units.hpp"
#include "report/comparison_text.hpp"
#include "report/result_file.hpp"
#include "report/sweep.hpp"

namespace cowrk::cli {
namespace {

/// These flags mean the same as in a run.
flag_group with_run_flags(std::vector<flag> own, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) own.push_back(*load_command().find(name));
  return {"Flags", std::move(own)};
}

std::vector<metrics::run_result> read_and_warn(const std::string& path, const outputs& out) {
  std::vector<metrics::run_result> runs = report::read_results(path);
  if (runs.front().interrupted)
    out.warn({fmt::format("{} was cut short, by a signal or an error", quote(path))});
  return runs;
}

}  // namespace

int compare_command(const std::vector<std::string>& words) {
  const command syntax{"cowrk compare",
                       "set two results side by side",
                       {"OLD.json NEW.json [FLAGS]"},
                       {{"Flags",
                         {{"markdown", 0, "", "Print Markdown"},
                          {"max-regression", 0, "PERCENT",
                           "Exit 3 if throughput, p50, p90, p99 or errors got worse by more"}}},
                        manual_flags()}};
  const arguments given(syntax, words);
  if (answer_manual_flags(syntax, given)) return exit_success;
  if (given.operands.size() != 2) fail("compare takes two result files: the old one and the new one");
  std::optional<double> limit;
  given.read("max-regression", limit, parse_share);

  const std::vector<metrics::run_result> before = report::read_results(given.operands[0]);
  const std::vector<metrics::run_result> after = report::read_results(given.operands[1]);
  const metrics::comparison outcome = analysis::compare(before, after, limit);
  outputs out(given, true);
  out.print(given.has("markdown") ? report::format_comparison_as_markdown(outcome)
                                  : report::format_comparison(outcome));
  out.warn(outcome.warnings);
  out.finish();
  return outcome.regressions.empty() ? exit_success : exit_check_failed;
}

int report_command(const std::vector<std::string>& words) {
  const command syntax{"cowrk report",
                       "show stored results, as text or as one HTML page",
                       {"RESULT.json... [FLAGS]"},
                       {with_run_flags({}, {"html", "latency", "u_latency", "details"}), manual_flags()}};
  const arguments given(syntax, words);
  if (answer_manual_flags(syntax, given)) return exit_success;
  if (given.operands.empty()) fail("report needs a result file; write one with --json");
  outputs out(given, true);

  std::deque<std::vector<metrics::run_result>> files;
  std::vector<report::titled_runs> sets;
  sets.reserve(given.operands.size());
  for (const std::string& path : given.operands)
    sets.push_back({path, files.emplace_back(read_and_warn(path, out))});
  out.write_page(sets);
  for (const report::titled_runs& set : given.has("html") ? decltype(sets)() : sets) {
    const metrics::run_result& first = set.runs.front();
    out.print(fmt::format("{} @ {}\n", printable(set.title), printable(first.url)));
    if (metrics::is_sweep(set.runs)) {
      out.print(report::format_sweep(set.runs) + report::format_verdicts(report::sweep_verdicts(set.runs)));
      out.warn(report::sweep_warnings(set.runs));
    } else {
      print_result(out, first, read_text_options(given));
      if (first.search) out.print(report::format_search(*first.search, first));
    }
  }
  out.finish();
  return exit_success;
}

int merge_command(const std::vector<std::string>& words) {
  const command syntax{
      "cowrk merge",
      "join the results of a run's shards",
      {"SHARD.json... [FLAGS]"},
      {with_run_flags(
           {{"allow-missing", 0, "", "Merge what there is, with a warning, if shards are missing"}},
           {"json", "html", "csv", "hdr-log", "check", "latency", "u_latency", "details"}),
       manual_flags()}};
  const arguments given(syntax, words);
  if (answer_manual_flags(syntax, given)) return exit_success;
  if (given.operands.empty()) fail("merge needs the result files of the shards");
  outputs out(given, true);
  // Any shard may have run scenarios.
  std::vector<analysis::check> checks = read_checks(given, true);

  analysis::shard_merger merger;
  for (const std::string& path : given.operands) {
    const std::vector<metrics::run_result> runs = read_and_warn(path, out);
    if (metrics::is_sweep(runs) || runs.front().search)
      fail("{} holds a sweep or a search, not a shard", quote(path));
    merger.add(runs.front(), quote(path));
  }
  metrics::run_result whole = merger.finish(given.has("allow-missing"));
  // Each shard judged only its own part, so their checks are made again on the whole.
  if (checks.empty()) {
    for (const metrics::check_verdict& verdict : whole.checks)
      checks.push_back(analysis::parse_checks(verdict.name).front());
  }
  whole.checks = analysis::apply_checks(checks, whole);

  print_result(out, whole, read_text_options(given));
  out.write_logs(whole);
  out.write_result(whole);
  out.finish();
  return exit_code_for(whole);
}

}  // namespace cowrk::cli
