#pragma once

#include <optional>

#include "net/url.hpp"
#include "report/text_report.hpp"

namespace cowrk::app {

struct output_options {
  /// Paths; "-" is standard output.
  std::optional<std::string> json;
  std::optional<std::string> csv;
  std::optional<std::string> hdr_log;
  std::optional<std::string> html;
  std::optional<std::string> junit;
  std::optional<std::string> markdown;
  /// Every process writes this one, also if it is not active.
  std::optional<std::string> request_log;
  std::optional<net::host_port> prometheus;
  /// False inside another program, whose standard output is not ours to redirect.
  bool owns_standard_output = true;
  report::text_options text;
  /// Files that no output may replace, as pairs of an option's name and its path.
  metrics::named_values inputs;
  /// More such files, which no option names.
  std::vector<std::string> other_inputs;
  /// The paths of the earlier outputs that have been withdrawn, each with what it held.
  metrics::named_values withdrawn;
};

/// Writing a result over another, or over an input, would lose it. `files` are pairs of an option and its
/// path.
void refuse_shared_paths(const metrics::named_values& files, const output_options& options);

}  // namespace cowrk::app
