#include "app/result_files.hpp"

#include <deque>

#include "analysis/comparison.hpp"
#include "analysis/shard_merge.hpp"
#include "app/secrets.hpp"
#include "core/errors.hpp"
#include "report/comparison_text.hpp"
#include "report/result_file.hpp"
#include "text/strings.hpp"

namespace cowrk::app {
namespace {

/// An earlier release masked less, and its files must neither spread secrets nor seem to have other settings.
std::vector<metrics::run_result> read_masked(const std::string& path, command_line_mask mask) {
  std::vector<metrics::run_result> runs = report::read_results(path);
  for (metrics::run_result& run : runs) {
    mask_result(run);
    mask(run);
  }
  return runs;
}

std::vector<metrics::run_result> read_and_warn(const std::string& path, const outputs& out,
                                               command_line_mask mask) {
  std::vector<metrics::run_result> runs = read_masked(path, mask);
  if (runs.front().interrupted)
    out.warn({fmt::format("{} was cut short, by {}", quote(path),
                          runs.front().aborted_by ? "--abort-if" : "a signal or an error")});
  return runs;
}

}  // namespace

exit_code compare_files(outputs& out, const compare_options& options, command_line_mask mask) {
  const std::vector<metrics::run_result> before = read_masked(options.old_path, mask);
  const std::vector<metrics::run_result> after = read_masked(options.new_path, mask);
  for (const auto& [path, runs] : {std::tie(options.old_path, before), std::tie(options.new_path, after)}) {
    if (metrics::duel_of(runs) != nullptr)
      fail("{} is a comparison already, from cowrk versus; cowrk report shows it", quote(path));
  }
  const metrics::comparison outcome = analysis::compare(before, after, options.max_regression);
  out.print(options.markdown ? report::format_comparison_as_markdown(outcome)
                             : report::format_comparison(outcome));
  out.warn(outcome.warnings);
  out.write_page({{"old, " + options.old_path, before}, {"new, " + options.new_path, after}}, outcome);
  out.finish();
  if (outcome.is_undecided()) return exit_undecided;
  return outcome.regressions.empty() ? exit_success : exit_check_failed;
}

void report_files(outputs& out, const std::vector<std::string>& paths, command_line_mask mask) {
  std::deque<std::vector<metrics::run_result>> files;
  std::vector<report::titled_runs> sets;
  sets.reserve(paths.size());
  for (const std::string& path : paths)
    sets.push_back({path, files.emplace_back(read_and_warn(path, out, mask))});
  std::vector<report::titled_runs> reported = sets;
  if (reported.size() == 1) reported.front().title = "";
  out.write_reports(reported);
  for (const report::titled_runs& set : out.writes_reports() ? decltype(sets)() : sets) {
    const metrics::run_result& first = set.runs.front();
    out.print(fmt::format("{} @ {}\n", printable(set.title), printable(first.url)));
    if (metrics::duel_of(set.runs) != nullptr) {
      out.print_duel(set.runs);
    } else if (metrics::is_sweep(set.runs)) {
      out.print(report::format_sweep(set.runs, out.shows_details()) + report::format_gate(set.runs));
      out.show_findings(set.runs);
      out.warn(report::sweep_warnings(set.runs));
    } else {
      out.print_result(first);
      if (first.search) out.print(report::format_search(*first.search, first));
    }
  }
  out.finish();
}

exit_code merge_files(outputs& out, merge_options options, command_line_mask mask) {
  analysis::shard_merger merger("shard", options.per_machine_settings);
  for (const std::string& path : options.paths) {
    const std::vector<metrics::run_result> runs = read_and_warn(path, out, mask);
    if (metrics::duel_of(runs) != nullptr) fail("{} is from cowrk versus, and not a shard", quote(path));
    if (metrics::is_sweep(runs) || runs.front().search)
      fail("{} holds a sweep or a search, not a shard", quote(path));
    merger.add(runs.front(), quote(path));
  }
  metrics::run_result whole = merger.finish(options.allow_missing, mask_checks(std::move(options.checks)));
  out.print_result(whole);
  out.write_logs(whole);
  const std::string failure = whole.failure;
  out.write_result(whole);
  out.finish(failure);
  return exit_code_for(whole);
}

}  // namespace cowrk::app
