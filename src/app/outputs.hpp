#pragma once

#include <optional>

#include "cli/arguments.hpp"
#include "core/clock.hpp"
#include "core/files.hpp"
#include "report/html_report.hpp"

namespace cowrk::cli {

/// Where results go. Every path is checked when this is made, before any load is sent.
/// A failed write loses nothing else: it is remembered, and `finish` throws once the rest is written.
class outputs {
 public:
  /// If `active` is false, nothing is checked or written.
  outputs(const arguments& given, bool active);

  void drop_text() { text_.reset(); }

  /// To standard output, unless a file has taken that.
  void print(std::string_view text);
  /// The same, but to standard error if a file has taken standard output.
  void print_always(std::string_view text);
  void warn(const std::vector<std::string>& warnings) const;

  void start_logs(double started_at);
  void log(const metrics::interval& ended);
  /// The whole logs of a run that is over.
  void write_logs(const metrics::run_result& result);
  void write_result(const metrics::run_result& result);

  /// For a sweep: adds the newest run to the CSV file, and now and then saves them all.
  void log_run(const std::vector<metrics::run_result>& runs);
  void write_runs(const std::vector<metrics::run_result>& runs);
  void write_page(const std::vector<report::titled_runs>& sets);

  [[nodiscard]] bool has_failed() const { return !failures_.empty(); }
  /// Throws a setup_error that lists `run_failure`, if there is one, and each failed write.
  void finish(const std::string& run_failure = {});

 private:
  template <class Write>
  void attempt(std::optional<output_file>& file, Write write);

  bool active_;
  std::optional<output_file> text_;
  std::optional<output_file> json_;
  std::optional<output_file> csv_;
  std::optional<output_file> hdr_log_;
  std::optional<output_file> html_;
  time_point runs_saved_at_;
  std::vector<std::string> failures_;
};

}  // namespace cowrk::cli
