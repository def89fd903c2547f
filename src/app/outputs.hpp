#pragma once

#include <optional>

#include "app/output_options.hpp"
#include "core/clock.hpp"
#include "net/url.hpp"
#include "report/html_report.hpp"
#include "report/text_report.hpp"
#include "system/files.hpp"

namespace cowrk::app {

class metrics_endpoint;

/// Where results go. Every path is checked when this is made, before any load is sent.
/// A failed write does not stop the others: it is remembered, and `finish` throws it.
class outputs {
 public:
  /// If `active` is false, nothing is checked or written.
  outputs(const output_options& options, bool active);

  /// From now on, prints no report. For a caller that takes the result as a value.
  void drop_text() {
    text_.reset();
    prints_results_ = false;
  }

  /// To standard output, unless a file has taken that.
  void print(std::string_view text);
  /// The same, but to standard error if a file has taken standard output.
  void print_always(std::string_view text);
  void warn(const std::vector<std::string>& warnings) const;

  [[nodiscard]] bool shows_details() const { return options_.text.details; }
  /// Prints the report, the verdicts and the warnings.
  void print_result(const metrics::run_result& result);
  void show_findings(metrics::run_span runs) const;
  /// The same for the two results of `versus`.
  void print_duel(metrics::run_span runs);

  void start_logs(double started_at, bool has_server);
  void log(const metrics::interval& ended);
  /// The whole logs of a run that is over.
  void write_logs(const metrics::run_result& result);
  /// A write that has failed, now or before, becomes the result's failure. So every file has the same
  /// verdict.
  void write_result(metrics::run_result& result);

  /// For a sweep: adds the newest run to the CSV file, and now and then saves them all.
  void log_run(std::vector<metrics::run_result>& runs);
  void write_runs(std::vector<metrics::run_result>& runs);
  /// The page, and the files for CI.
  void write_reports(const std::vector<report::titled_runs>& sets);
  void write_page(const std::vector<report::titled_runs>& sets, const metrics::comparison& compared = {});
  /// For a command that fails. It does nothing if the reports have been written.
  void write_failure(const std::string& failure);
  /// If most responses of some run were wrong, shows one on standard error.
  void show_typical_failure(metrics::run_span runs) const;

  /// These two are null unless they were asked for.
  output_file* request_log() { return request_log_ ? &*request_log_ : nullptr; }
  [[nodiscard]] metrics_endpoint* endpoint() const { return endpoint_.get(); }
  /// Remembers a failed write, unless `failure` is empty.
  void note_failure(std::string failure);

  [[nodiscard]] bool writes_reports() const { return html_ || junit_ || markdown_; }
  [[nodiscard]] bool has_failed() const { return !failures_.empty(); }
  [[nodiscard]] std::string failures() const;
  /// Throws a setup_error that lists `run_failure`, if there is one, and each failed write.
  void finish(const std::string& run_failure = {});

 private:
  template <class Write>
  void attempt(std::optional<output_file>& file, Write write);

  template <class Format>
  void write_verdict(std::span<metrics::run_result> runs, Format format);
  template <class Format>
  void replace(std::optional<output_file>& file, Format format);

  bool active_;
  output_options options_;
  bool has_written_reports_ = false;
  bool prints_results_ = true;
  bool logs_server_ = false;
  std::optional<output_file> text_;
  std::optional<output_file> json_;
  std::optional<output_file> csv_;
  std::optional<output_file> hdr_log_;
  std::optional<output_file> html_;
  std::optional<output_file> junit_;
  std::optional<output_file> markdown_;
  std::optional<output_file> request_log_;
  std::shared_ptr<metrics_endpoint> endpoint_;
  time_point runs_saved_at_;
  std::vector<std::string> failures_;
};

}  // namespace cowrk::app
