#include "app/stale_reports.hpp"

#include <filesystem>
#include <fstream>

#include "core/errors.hpp"
#include "report/ci_reports.hpp"
#include "report/result_file.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"

namespace cowrk::app {
namespace {

constexpr const char* no_result = "cowrk did not get to the end of the run; its own output says why";

enum class occupant : std::uint8_t { nothing, own_report, other };

occupant occupant_of(const std::string& path) {
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_regular_file(path, ignored) ||
      std::filesystem::is_empty(path, ignored))
    return occupant::nothing;
  std::string start(1024, '\0');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return report::is_own_report(start) ? occupant::own_report : occupant::other;
}

template <class Write>
void try_to_write(const std::string& path, const output_options& options, Write write) {
  try {
    refuse_shared_paths({{"", path}}, options);
    output_file file(path);
    write(file);
  } catch (const setup_error&) {
    return;
  }
}

void write_failed_reports(output_options& options, const std::string& junit_reason, bool also_new_ones) {
  const auto write = [&](const std::optional<std::string>& path, const std::string& reason, auto format) {
    const occupant found = path ? occupant_of(*path) : occupant::other;
    if (!path || found == occupant::other || (found == occupant::nothing && !also_new_ones)) return;
    metrics::run_result nothing;
    nothing.url = "no result";
    nothing.failure = reason;
    try_to_write(*path, options, [&](output_file& file) {
      if (!also_new_ones && file.can_be_rewritten()) options.withdrawn.emplace_back(*path, read_file(*path));
      if (also_new_ones || file.can_be_rewritten()) file.replace(format({{"", {&nothing, 1}}}));
    });
  };
  write(options.junit, junit_reason, report::format_junit);
  // These are passed around more widely, and the message of a refusal may cite any input.
  write(options.markdown, no_result, report::format_markdown);
  write(options.html, no_result,
        [](const std::vector<report::titled_runs>& sets) { return report::format_html(sets); });
}

}  // namespace

void withdraw_reports(output_options& options) { write_failed_reports(options, no_result, false); }

void fail_reports(output_options& options, const std::string& reason) {
  write_failed_reports(options, secrets::mask_text(reason), true);
}

void withdraw_shard(output_options& options) {
  if (!options.json || occupant_of(*options.json) == occupant::nothing) return;
  const std::string& path = *options.json;
  try_to_write(path, options, [&](output_file& file) {
    if (!file.can_be_rewritten()) return;
    std::vector<metrics::run_result> earlier = report::read_results(path);
    if (metrics::is_sweep(earlier) || earlier.front().shard.count == 1) return;
    options.withdrawn.emplace_back(path, read_file(path));
    earlier.front().failure =
        "a later run of this shard has left no result; these figures are an earlier run's";
    file.replace(report::format_result(earlier.front()));
  });
}

void restore_withdrawn(const output_options& options, const std::string& path) {
  for (const auto& earlier : options.withdrawn) {
    if (earlier.first == path)
      try_to_write(path, {}, [&](output_file& file) { file.replace(earlier.second); });
  }
}

}  // namespace cowrk::app
