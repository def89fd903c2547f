// The commands that work on result files.

#include "app/result_files.hpp"
#include "cli/commands.hpp"
#include "cli/guides.hpp"
#include "cli/load_flags.hpp"
#include "cli/manual.hpp"
#include "cli/read_outputs.hpp"
#include "cli/read_run.hpp"
#include "cli/withdrawal.hpp"
#include "text/units.hpp"

namespace cowrk::cli {
namespace {

/// These flags mean the same as in a run.
flag_group with_run_flags(std::vector<flag> own, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) own.push_back(*load_command().find(name));
  return {"Flags", std::move(own)};
}

}  // namespace

const command& compare_syntax() {
  static const command syntax{
      "cowrk compare",
      "set two results side by side",
      {"OLD.json NEW.json [FLAGS]"},
      {{"Flags",
        {{"markdown", 0, "", "Print Markdown"},
         {"max-regression", 0, "PERCENT",
          "Exit 3 if throughput, p50, p90, p99 or errors got worse by more; 5 if it may be noise"},
         {"html", 0, "FILE", "Also write a page with both results on the same axes", file_role::written}}},
       manual_flags()},
      compare_guide(),
      {},
      {},
      cowrk_family};
  return syntax;
}

int compare_command(const std::vector<std::string>& words) {
  const command& syntax = compare_syntax();
  const arguments given = parse_or_withdraw(syntax, words);
  if (answer_manual_flags(syntax, given)) return app::exit_success;
  if (given.operands.size() != 2) fail("compare takes two result files: the old one and the new one");
  app::compare_options options{given.operands[0], given.operands[1], given.has("markdown")};
  given.read("max-regression", options.max_regression, parse_share);
  app::outputs out = open_outputs(given);
  return app::compare_files(out, options, mask_stored_command);
}

const command& report_syntax() {
  static const command syntax{
      "cowrk report",
      "show stored results, as text or as one HTML page",
      {"RESULT.json... [FLAGS]"},
      {with_run_flags({}, {"html", "junit", "markdown", "latency", "u_latency", "details"}), manual_flags()},
      report_guide(),
      {},
      {},
      cowrk_family};
  return syntax;
}

int report_command(const std::vector<std::string>& words) {
  const command& syntax = report_syntax();
  const arguments given = parse_or_withdraw(syntax, words);
  if (answer_manual_flags(syntax, given)) return app::exit_success;
  if (given.operands.empty()) fail("report needs a result file; write one with --json");
  app::outputs out = open_outputs(given);
  app::report_files(out, given.operands, mask_stored_command);
  return app::exit_success;
}

const command& merge_syntax() {
  static const command syntax{
      "cowrk merge",
      "join the results of a run's shards",
      {"SHARD.json... [FLAGS]"},
      {with_run_flags(
           {{"allow-missing", 0, "", "Merge what there is, with a warning, if shards are missing"}},
           {"json", "html", "junit", "markdown", "csv", "hdr-log", "check", "latency", "u_latency",
            "details"}),
       manual_flags()},
      merge_guide(),
      {},
      {},
      cowrk_family};
  return syntax;
}

int merge_command(const std::vector<std::string>& words) {
  const command& syntax = merge_syntax();
  const arguments given = parse_or_withdraw(syntax, words);
  if (answer_manual_flags(syntax, given)) return app::exit_success;
  app::outputs out = open_outputs(given);
  return reporting_failure(out, [&] {
    if (given.operands.empty()) fail("merge needs the result files of the shards");
    // Any shard may have run scenarios.
    return app::merge_files(
        out, {given.operands, read_checks(given, true), given.has("allow-missing"), per_machine_settings()},
        mask_stored_command);
  });
}

}  // namespace cowrk::cli
