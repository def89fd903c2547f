#include "app/outputs.hpp"

#include "app/metrics_endpoint.hpp"
#include "app/stale_reports.hpp"
#include "core/errors.hpp"
#include "report/ci_reports.hpp"
#include "report/failure_text.hpp"
#include "report/interval_logs.hpp"
#include "report/result_file.hpp"
#include "report/sweep.hpp"
#include "report/tail_text.hpp"
#include "report/versus_report.hpp"
#include "secrets/filter.hpp"
#include "text/strings.hpp"

namespace cowrk::app {

outputs::outputs(const output_options& options, bool active) : active_(active), options_(options) {
  if (active) text_.emplace("-");
  metrics::named_values opened;
  const auto open = [&](std::string_view name, const std::optional<std::string>& path,
                        std::optional<output_file>& file) {
    if (!path) return;
    try {
      file.emplace(*path);
    } catch (const setup_error& problem) {
      fail("--{}: {}", name, problem.what());
    }
    opened.emplace_back(name, *path);
    file->claim(std::string(name));
    if (!file->is_standard_output()) return;
    text_.reset();
    if (options.owns_standard_output) reserve_standard_output();
  };
  open("log-requests", options.request_log, request_log_);
  if (!active) {
    refuse_shared_paths(opened, options);
    return;
  }
  open("json", options.json, json_);
  open("csv", options.csv, csv_);
  open("hdr-log", options.hdr_log, hdr_log_);
  open("html", options.html, html_);
  open("junit", options.junit, junit_);
  open("markdown", options.markdown, markdown_);
  refuse_shared_paths(opened, options);
  if (!options.prometheus) return;
  try {
    endpoint_ = std::make_shared<metrics_endpoint>(*options.prometheus);
  } catch (const setup_error& problem) {
    fail("--prometheus: {}", problem.what());
  }
  if (options.prometheus->port == 0)
    print_diagnostic(fmt::format("note: metrics are at {}\n", endpoint_->url()));
}

template <class Write>
void outputs::attempt(std::optional<output_file>& file, Write write) {
  if (!file) return;
  try {
    write(*file);
  } catch (const setup_error& problem) {
    failures_.emplace_back(problem.what());
    file.reset();
  }
}

void outputs::print(std::string_view text) {
  attempt(text_, [&](output_file& file) { file.append(text); });
}

void outputs::print_always(std::string_view text) {
  if (active_ && !text_) print_diagnostic(text);
  print(text);
}

void outputs::warn(const std::vector<std::string>& warnings) const {
  if (!active_) return;
  for (const std::string& warning : warnings)
    print_diagnostic(fmt::format("warning: {}\n", printable(warning)));
}

void outputs::print_result(const metrics::run_result& result) {
  if (!prints_results_) return;
  print(report::format_report(result, options_.text));
  print_always(report::format_gate({&result, 1}));
  show_findings({&result, 1});
  warn(result.warnings);
  show_typical_failure({&result, 1});
}

void outputs::print_duel(metrics::run_span runs) {
  print(report::format_duel(runs, options_.text));
  print_always(report::format_verdicts(metrics::verdict_of(runs).findings) + report::duel_conclusion(runs) +
               '\n');
  show_findings(runs);
  warn(report::duel_warnings(runs));
  show_typical_failure(runs);
}

void outputs::show_findings(metrics::run_span runs) const {
  // Standard output holds only wrk's lines unless a flag asks for more.
  if (active_) print_diagnostic(report::format_findings(runs));
}

void outputs::show_typical_failure(metrics::run_span runs) const {
  for (const metrics::run_result& run : runs) {
    const std::string text = active_ ? report::format_typical_failure(run) : "";
    print_diagnostic(text);
    if (!text.empty()) return;
  }
}

void outputs::note_failure(std::string failure) {
  if (!failure.empty()) failures_.push_back(std::move(failure));
}

void outputs::start_logs(double started_at, bool has_server) {
  logs_server_ = has_server;
  attempt(csv_, [&](output_file& file) { file.append(report::csv_header(has_server)); });
  attempt(hdr_log_, [&](output_file& file) { file.append(report::hdr_log_header(started_at)); });
}

void outputs::log(const metrics::interval& ended) {
  attempt(csv_, [&](output_file& file) { file.append(report::csv_row(ended, logs_server_)); });
  attempt(hdr_log_, [&](output_file& file) { file.append(report::hdr_log_row(ended)); });
}

void outputs::write_logs(const metrics::run_result& result) {
  start_logs(result.origin.started_at, result.server.is_measured());
  for (const metrics::interval& span : result.intervals.intervals()) log(span);
}

template <class Format>
void outputs::replace(std::optional<output_file>& file, Format format) {
  attempt(file, [&](output_file& opened) { opened.replace(format()); });
  if (file && !file->can_be_rewritten()) file.reset();
}

template <class Format>
void outputs::write_verdict(std::span<metrics::run_result> runs, Format format) {
  // Each failed write closes a file, so this ends.
  for (std::size_t known = SIZE_MAX; known != failures_.size();) {
    known = failures_.size();
    if (known > 0 && runs.back().failure.empty()) runs.back().failure = secrets::mask_text(failures());
    replace(json_, format);
    write_reports({{"", runs}});
  }
}

void outputs::write_result(metrics::run_result& result) {
  write_verdict({&result, 1}, [&] { return report::format_result(result); });
}

void outputs::log_run(std::vector<metrics::run_result>& runs) {
  attempt(csv_, [&](output_file& file) {
    file.append((runs.size() == 1 ? report::sweep_csv_header(runs.back()) : "") +
                report::sweep_csv_row(runs));
  });
  // Save now and then, so that a sweep that is killed keeps most of its runs.
  if (!json_ || !json_->can_be_rewritten() || clock::now() < runs_saved_at_ + std::chrono::seconds(20))
    return;
  const std::string own_reason = std::exchange(runs.back().cut_short, "the sweep did not get to its end");
  attempt(json_, [&](output_file& file) { file.replace(report::format_runs(runs)); });
  runs.back().cut_short = own_reason;
  runs_saved_at_ = clock::now();
}

void outputs::write_runs(std::vector<metrics::run_result>& runs) {
  write_verdict(runs, [&] { return report::format_runs(runs); });
}

void outputs::write_reports(const std::vector<report::titled_runs>& sets) {
  write_page(sets);
  replace(junit_, [&] { return report::format_junit(sets); });
  replace(markdown_, [&] { return report::format_markdown(sets); });
}

void outputs::write_failure(const std::string& failure) {
  if (!active_ || has_written_reports_) return;
  // A target or an import may name a file that had been taken for an earlier run's output.
  for (const auto& [file, path] :
       {std::tie(json_, options_.json), std::tie(html_, options_.html), std::tie(junit_, options_.junit),
        std::tie(markdown_, options_.markdown)}) {
    if (!file || !path || !file->is_an_input()) continue;
    restore_withdrawn(options_, *path);
    options_.other_inputs.push_back(*path);
  }
  fail_reports(options_, failure);
}

void outputs::write_page(const std::vector<report::titled_runs>& sets, const metrics::comparison& compared) {
  has_written_reports_ = true;
  replace(html_, [&] { return report::format_html(sets, compared); });
}

std::string outputs::failures() const { return join(failures_, "; "); }

void outputs::finish(const std::string& run_failure) {
  if (endpoint_) endpoint_->await_last_scrape();
  if (!run_failure.empty()) failures_.insert(failures_.begin(), run_failure);
  if (has_failed()) throw setup_error(join(std::exchange(failures_, {}), "; "));
}

}  // namespace cowrk::app
