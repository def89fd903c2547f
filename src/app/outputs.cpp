#include "app/outputs.hpp"

#include <filesystem>

#include "app/metrics_endpoint.hpp"
#include "app/text_secrets.hpp"
#include "core/errors.hpp"
#include "report/ci_reports.hpp"
#include "report/failure_text.hpp"
#include "report/interval_logs.hpp"
#include "report/result_file.hpp"
#include "report/sweep.hpp"
#include "text/strings.hpp"

namespace cowrk::app {
namespace {

std::filesystem::path identity_of(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

/// Writing a result over another, or over an input, would lose it.
void refuse_shared_paths(const metrics::named_values& files, const output_options& options) {
  std::map<std::filesystem::path, std::string_view> written;
  const auto refuse_if_written = [&](std::string_view name, const std::string& path) {
    const auto other = written.find(identity_of(path));
    if (other == written.end() || path == "/dev/null") return;
    fail("--{} and --{} both name {}; give each its own file", other->second, name, quote(path));
  };
  for (const auto& [name, path] : files) {
    refuse_if_written(name, path);
    written[identity_of(path)] = name;
  }
  for (const auto& [name, path] : options.inputs) refuse_if_written(name, path);
  for (const std::string& path : options.other_inputs) {
    const auto other = written.find(identity_of(path));
    if (other != written.end()) fail("--{} would replace {}; name another file", other->second, quote(path));
  }
}

}  // namespace

outputs::outputs(const output_options& options, bool active) : active_(active), text_options_(options.text) {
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
    if (!file->is_standard_output()) return;
    text_.reset();
    if (options.owns_standard_output) reserve_standard_output();
  };
  open("log-requests", options.request_log, request_log_);
  if (!active) return;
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
  print(report::format_report(result, text_options_));
  print_always(report::format_verdicts(result.checks));
  warn(result.warnings);
  show_typical_failure({&result, 1});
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

void outputs::start_logs(double started_at) {
  attempt(csv_, [&](output_file& file) { file.append(report::csv_header()); });
  attempt(hdr_log_, [&](output_file& file) { file.append(report::hdr_log_header(started_at)); });
}

void outputs::log(const metrics::interval& ended) {
  attempt(csv_, [&](output_file& file) { file.append(report::csv_row(ended)); });
  attempt(hdr_log_, [&](output_file& file) { file.append(report::hdr_log_row(ended)); });
}

void outputs::write_logs(const metrics::run_result& result) {
  start_logs(result.origin.started_at);
  for (const metrics::interval& span : result.intervals.intervals()) log(span);
}

void outputs::write_result(const metrics::run_result& result, const std::string& failure) {
  attempt(json_, [&](output_file& file) { file.replace(report::format_result(result)); });
  write_reports({{"", {&result, 1}}}, failure);
}

void outputs::log_run(const std::vector<metrics::run_result>& runs) {
  attempt(csv_, [&](output_file& file) {
    file.append((runs.size() == 1 ? report::sweep_csv_header(runs.back()) : "") +
                report::sweep_csv_row(runs));
  });
  // Save now and then, so that a sweep that is killed keeps most of its runs.
  if (!json_ || !json_->can_be_rewritten() || clock::now() < runs_saved_at_ + std::chrono::seconds(20))
    return;
  attempt(json_, [&](output_file& file) { file.replace(report::format_runs(runs)); });
  runs_saved_at_ = clock::now();
}

void outputs::write_runs(const std::vector<metrics::run_result>& runs, const std::string& failure) {
  attempt(json_, [&](output_file& file) { file.replace(report::format_runs(runs)); });
  write_reports({{"", runs}}, failure);
}

void outputs::write_reports(const std::vector<report::titled_runs>& sets, const std::string& failure) {
  write_page(sets);
  // A script's own words may end a run.
  const std::string masked = mask_text(failure);
  attempt(junit_, [&](output_file& file) { file.replace(report::format_junit(sets, masked)); });
  junit_.reset();
  attempt(markdown_, [&](output_file& file) { file.replace(report::format_markdown(sets, masked)); });
}

void outputs::write_failure(const std::string& failure) {
  attempt(junit_, [&](output_file& file) { file.replace(report::format_junit({}, mask_text(failure))); });
}

void outputs::write_page(const std::vector<report::titled_runs>& sets, const metrics::comparison& compared) {
  attempt(html_, [&](output_file& file) { file.replace(report::format_html(sets, compared)); });
}

void outputs::finish(const std::string& run_failure) {
  if (endpoint_) endpoint_->await_last_scrape();
  if (!run_failure.empty()) failures_.insert(failures_.begin(), run_failure);
  if (has_failed()) throw setup_error(join(std::exchange(failures_, {}), "; "));
}

}  // namespace cowrk::app
