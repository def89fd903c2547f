// The public entry points: a plan becomes a command line, so that both mean exactly the same.

#include <cowrk/run.hpp>

#include "app/exit_code.hpp"
#include "app/run.hpp"
#include "app/secrets.hpp"
#include "cli/commands.hpp"
#include "cli/complete_arguments.hpp"
#include "cli/load_flags.hpp"
#include "cli/process.hpp"
#include "cli/read_outputs.hpp"
#include "cli/read_run.hpp"
#include "cli/read_server.hpp"
#include "report/result_file.hpp"
#include "system/descriptor.hpp"
#include "text/strings.hpp"

namespace cowrk {

struct detail::finished_run : metrics::run_result {
  /// The whole run, unless `step` is the index of one.
  [[nodiscard]] const metrics::tally& part(std::size_t step) const {
    if (step < steps.size()) return steps[step];
    return *this;
  }
};

namespace {

std::vector<std::string> words_for(const plan& what) {
  std::vector<std::string> words;
  if (what.threads != 0) words.push_back(fmt::format("--threads={}", what.threads));
  if (what.connections != 0) words.push_back(fmt::format("--connections={}", what.connections));
  if (what.duration != duration::zero())
    words.push_back(fmt::format("--duration={:.9f}", to_seconds(what.duration)));
  if (what.requests != 0) words.push_back(fmt::format("--requests={}", what.requests));
  if (what.rate != 0) words.push_back(fmt::format("--rate={:.9f}", what.rate));
  words.insert(words.end(), what.flags.begin(), what.flags.end());
  words.emplace_back("--");
  if (!what.url.empty()) words.push_back(what.url);
  words.insert(words.end(), what.args.begin(), what.args.end());
  return words;
}

}  // namespace

std::uint64_t figures::sent() const { return run_->part(step_).requests.sent; }
std::uint64_t figures::responses() const { return run_->part(step_).requests.responses; }
std::uint64_t figures::failed() const { return run_->part(step_).requests.failed; }
std::uint64_t figures::errors() const { return metrics::error_count(run_->part(step_)); }
const std::map<int, std::uint64_t>& figures::statuses() const { return run_->part(step_).status; }
double figures::per_second() const { return run_->per_second(responses()); }

std::chrono::duration<double, std::micro> figures::mean_latency() const {
  return std::chrono::duration<double, std::micro>(run_->part(step_).latency.mean());
}

std::chrono::microseconds figures::latency(double percentile) const {
  return std::chrono::microseconds(run_->part(step_).latency.percentile(percentile));
}

figures summary::step(std::string_view name) const {
  for (std::size_t i = 0; i < run_->steps.size(); ++i) {
    if (run_->steps[i].name == app::mask_urls(name)) return {run_, i};
  }
  throw std::out_of_range(fmt::format("no step is named {}", quote(name)));
}

bool summary::passed() const { return app::exit_code_for(*run_) == app::exit_success; }
const std::vector<std::string>& summary::warnings() const { return run_->warnings; }
std::string summary::json() const { return report::format_result(*run_); }

std::string summary::text() const {
  return report::format_report(*run_, {.distribution = true, .details = true}) +
         report::format_gate({static_cast<const metrics::run_result*>(run_.get()), 1});
}

summary run(const plan& what) {
  fill_standard_descriptors();
  std::vector<std::string> words = words_for(what);
  cli::arguments given(cli::load_command(), words);
  cli::complete_arguments(given);
  if (const cli::flag* entry = given.first_with(cli::barred::in_library))
    fail("--{} is for the command line; cowrk::run makes one run against a URL", entry->name);
  app::outputs out = cli::open_outputs(given, {}, false);
  out.drop_text();
  app::cluster alone;
  scenarios::scenario_set built_in{what.scenarios};
  if (what.setup) built_in.setups.push_back(what.setup);
  words.insert(words.begin(), "cowrk");
  const app::context call{alone, out, cli::mask_command_line(std::move(words))};
  const auto run_it = [&] {
    app::run_options options = cli::read_run_options(given, alone, built_in);
    cli::attach_server(options, cli::read_server(given, alone));
    return app::run_once(call, std::move(options));
  };
  return summary(std::make_shared<const detail::finished_run>(
      detail::finished_run{cli::reporting_failure(out, run_it)}));
}

int run_command_line(int argc, char** argv) {
  app::cluster alone;
  return cli::run_program("cowrk", argc, argv,
                          [&](const auto& words) { return cli::cowrk_command(words, alone); });
}

}  // namespace cowrk
