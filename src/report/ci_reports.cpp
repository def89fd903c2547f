#include "report/ci_reports.hpp"

#include <fmt/format.h>

#include "report/failure_text.hpp"
#include "report/model_tables.hpp"
#include "report/result_tables.hpp"
#include "report/server_tables.hpp"
#include "report/tail_text.hpp"
#include "report/text_report.hpp"
#include "report/versus_report.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

/// A job summary is for a glance, and some systems cut long ones.
constexpr std::size_t most_samples_shown = 10;

/// What both forms say of one set.
struct findings {
  explicit findings(const titled_runs& set) : judged(metrics::verdict_of(set.runs)) {
    const metrics::run_result& first = set.runs.front();
    const bool is_sweep = metrics::is_sweep(set.runs);
    title = set.title.empty() ? first.url : fmt::format("{}, {}", set.title, first.url);
    warnings = is_sweep ? sweep_warnings(set.runs) : first.warnings;
    samples = is_sweep ? sweep_failures(set.runs) : first.failures;
    if (metrics::duel_of(set.runs) != nullptr) {
      warnings = duel_warnings(set.runs);
      samples = set.runs.back().failures;
    }
    samples.resize(std::min(samples.size(), most_samples_shown));
  }

  metrics::run_verdict judged;
  std::string title;
  std::vector<std::string> warnings;
  std::vector<metrics::failure_sample> samples;
};

std::string attribute(std::string_view text) { return escape_markup(printable(text)); }

std::string report_of(metrics::run_span runs) {
  if (metrics::duel_of(runs) != nullptr) return format_duel(runs, {}) + duel_conclusion(runs) + '\n';
  if (!runs.front().has_started()) return {};
  return metrics::is_sweep(runs) ? format_sweep(runs, false) : format_report(runs.front(), {});
}

std::string test_suite(const titled_runs& set) {
  findings found(set);
  // Some readers refuse a suite without a case.
  if (found.judged.findings.empty())
    found.judged.findings.push_back({"the server responds", metrics::verdict::passed, "it did"});
  const bool is_sweep = metrics::is_sweep(set.runs);
  std::vector<std::string> classes;
  for (const metrics::variant_runs& group : metrics::group_by_variant(set.runs)) {
    const std::size_t count = is_sweep ? metrics::checks_of(group).size() : 0;
    classes.insert(classes.end(), count, "cowrk " + metrics::label_of(group.variant));
  }
  classes.resize(found.judged.findings.size(), "cowrk");

  std::string cases;
  auto class_name = classes.begin();
  for (const metrics::check_verdict& verdict : found.judged.findings) {
    const std::string outcome =
        fmt::format(fmt::runtime(verdict.passed() ? "<system-out>{1}</system-out>"
                                                  : R"(<failure message="{0}">{1}</failure>)"),
                    attribute(observed_text(verdict)), escape_markup(format_verdicts({verdict})));
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n",
                         attribute(trim(*class_name++)), attribute(verdict.name), outcome);
  }
  double seconds = 0;
  for (const metrics::run_result& run : set.runs) seconds += run.duration_s;
  std::string notes = format_findings(set.runs) + format_failures(found.samples);
  for (const std::string& warning : found.warnings) notes += fmt::format("warning: {}\n", printable(warning));
  return fmt::format(
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"0\" time=\"{:.3f}\">\n{}"
      "    <system-out>{}</system-out>\n    <system-err>{}</system-err>\n  </testsuite>\n",
      attribute(found.title), found.judged.findings.size(), found.judged.failed_findings(), seconds, cases,
      escape_markup(report_of(set.runs)), escape_markup(notes));
}

table headline_table(const metrics::run_result& run) {
  return step_table("Length", {metrics::step{run, format_microseconds(run.duration_s * 1e6)}}, run);
}

std::vector<table> tables_of(metrics::run_span runs) {
  if (const metrics::duel* found = metrics::duel_of(runs)) return {ratio_table(*found)};
  if (metrics::is_sweep(runs))
    return {sweep_table(runs), latency_ratio_table(runs), speed_table(runs), server_table(runs)};
  const metrics::run_result& run = runs.front();
  if (!run.has_started()) return {};
  std::vector<table> all{headline_table(run), server_table(run), outcome_table(run),
                         run.search ? probe_table(*run.search) : table(),
                         run.search ? speed_table(*run.search) : table()};
  std::ranges::move(part_tables(run), std::back_inserter(all));
  all.insert(all.end(), {stream_timing_table(run), stream_count_table(run), length_table(run),
                         grpc_status_table(run), status_table(run), cause_table(run)});
  return all;
}

std::string summary(const titled_runs& set) {
  const findings found(set);
  std::vector<std::string> blocks{fmt::format("## cowrk: {}\n", escape_markdown(found.title))};
  const metrics::run_result& first = set.runs.front();
  const bool is_duel = metrics::duel_of(set.runs) != nullptr;
  if (first.search) {
    for (const std::string_view line : split(trim(format_search_conclusion(*first.search, first)), '\n'))
      blocks.push_back(escape_markdown(line) + '\n');
  }
  if (!found.judged.findings.empty()) {
    table rows{{"Check", "Observed", "Verdict"}};
    for (const metrics::check_verdict& verdict : found.judged.findings)
      rows.push_back({verdict.name, observed_text(verdict), std::string(verdict_label(verdict))});
    blocks.insert(blocks.end(),
                  {fmt::format("**{}**\n", is_duel ? duel_conclusion(set.runs) : summarise(found.judged)),
                   format_markdown_table(rows)});
  }
  for (const std::string& sentence : finding_sentences(set.runs))
    blocks.push_back(fmt::format("**Tail:** {}\n", escape_markdown(sentence)));
  for (const table& rows : tables_of(set.runs)) {
    if (rows.size() > 1) blocks.push_back(format_markdown_table(rows));
  }
  for (const std::string& line : is_duel ? duel_method(set.runs) : std::vector<std::string>())
    blocks.push_back(escape_markdown(line) + '\n');
  for (const std::string& warning : found.warnings)
    blocks.push_back(fmt::format("> Warning: {}\n", escape_markdown(warning)));
  // Nothing that a server sends can end an indented block, as it could a fenced one.
  for (const metrics::failure_sample& sample : found.samples) {
    blocks.push_back(fmt::format("**Failure:** {}\n\n{}", escape_markdown(failure_title(sample)),
                                 marked_lines("    ", failure_exchange(sample))));
  }
  return join(blocks, "\n");
}

}  // namespace

std::string format_junit(const std::vector<titled_runs>& sets) {
  std::string suites;
  for (const titled_runs& set : sets) suites += test_suite(set);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"cowrk\">\n{}</testsuites>\n", suites);
}

std::string format_markdown(const std::vector<titled_runs>& sets) {
  std::vector<std::string> summaries;
  summaries.reserve(sets.size());
  for (const titled_runs& set : sets) summaries.push_back(summary(set));
  return join(summaries, "\n");
}

bool is_own_report(std::string_view start) {
  return start.starts_with("## cowrk: ") ||
         start.find("<testsuites name=\"cowrk\">") != std::string_view::npos ||
         start.find("<title>cowrk: ") != std::string_view::npos;
}

}  // namespace cowrk::report
