#include "app/outputs.hpp"

#include <filesystem>

#include "core/text.hpp"
#include "report/interval_logs.hpp"
#include "report/result_file.hpp"
#include "report/sweep.hpp"

namespace cowrk::cli {
namespace {

std::filesystem::path identity_of(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

/// Writing a result over another, or over an input, would lose it.
void refuse_shared_paths(const arguments& given) {
  std::map<std::filesystem::path, std::string_view> written;
  const auto identity = [&](std::string_view name) { return identity_of(given.text(name)); };
  const auto refuse_if_written = [&](std::string_view name) {
    const auto other = written.find(identity(name));
    if (other == written.end() || given.text(name) == "/dev/null") return;
    fail("--{} and --{} both name {}; give each its own file", other->second, name, quote(given.text(name)));
  };
  for (const std::string_view name : {"json", "csv", "hdr-log", "html"}) {
    if (!given.has(name)) continue;
    refuse_if_written(name);
    written[identity(name)] = name;
  }
  for (const std::string_view name : {"script", "body-file", "data", "targets", "cert", "key", "cacert"}) {
    if (given.has(name)) refuse_if_written(name);
  }
  for (const std::string& operand : given.operands) {
    const auto other = written.find(identity_of(operand));
    if (other != written.end())
      fail("--{} would replace {}; name another file", other->second, quote(operand));
  }
}

}  // namespace

outputs::outputs(const arguments& given, bool active) : active_(active) {
  if (!active) return;
  text_.emplace("-");
  const auto open = [&](std::string_view name, std::optional<output_file>& file) {
    given.each(name, [&](const std::string& path) { file.emplace(path); });
    if (!file || !file->is_standard_output()) return;
    text_.reset();
    reserve_standard_output();
  };
  open("json", json_);
  open("csv", csv_);
  open("hdr-log", hdr_log_);
  open("html", html_);
  refuse_shared_paths(given);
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

void outputs::write_result(const metrics::run_result& result) {
  attempt(json_, [&](output_file& file) { file.replace(report::format_result(result)); });
  write_page({{"", {&result, 1}}});
}

void outputs::log_run(const std::vector<metrics::run_result>& runs) {
  attempt(csv_, [&](output_file& file) {
    file.append((runs.size() == 1 ? report::sweep_csv_header(runs.back()) : "") +
                report::sweep_csv_row(runs));
  });
  // So that even a sweep that is killed keeps most of its work.
  if (!json_ || !json_->can_be_rewritten() || clock::now() < runs_saved_at_ + std::chrono::seconds(20))
    return;
  attempt(json_, [&](output_file& file) { file.replace(report::format_runs(runs)); });
  runs_saved_at_ = clock::now();
}

void outputs::write_runs(const std::vector<metrics::run_result>& runs) {
  attempt(json_, [&](output_file& file) { file.replace(report::format_runs(runs)); });
  write_page({{"", runs}});
}

void outputs::write_page(const std::vector<report::titled_runs>& sets) {
  attempt(html_, [&](output_file& file) { file.replace(report::format_html(sets)); });
}

void outputs::finish(const std::string& run_failure) {
  if (!run_failure.empty()) failures_.insert(failures_.begin(), run_failure);
  if (has_failed()) throw setup_error(join(std::exchange(failures_, {}), "; "));
}

}  // namespace cowrk::cli
