#include "cli/withdrawal.hpp"

#include "app/stale_reports.hpp"
#include "cli/given_files.hpp"
#include "cli/test_file.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

/// A later file for a flag wins over an earlier one.
named_files withdraw(const named_files& written, app::output_options options, bool is_shard) {
  for (const auto& [name, path] : written) {
    if (name == "junit") options.junit = path;
    if (name == "markdown") options.markdown = path;
    if (name == "html") options.html = path;
    if (name == "json") options.json = path;
  }
  app::withdraw_reports(options);
  if (is_shard) app::withdraw_shard(options);
  return std::move(options.withdrawn);
}

/// Any other word that ends as a path does may name that file as an input, so such a path is left out.
void withdraw_unparsed(const std::vector<std::string>& words) {
  named_files of_test_file;
  named_files typed;
  bool is_shard = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string_view value = words[i];
    const std::string_view name = take_until(value, '=');
    if (!name.starts_with("--")) continue;
    if (value.empty() && i + 1 < words.size()) value = words[i + 1];
    is_shard = is_shard || name == "--shard";
    if (name == "--config") of_test_file = files_written_by(std::string(value));
    if (std::count_if(words.begin(), words.end(),
                      [&](const std::string& word) { return word.ends_with(value); }) == 1)
      typed.emplace_back(name.substr(2), value);
  }
  of_test_file.insert(of_test_file.end(), typed.begin(), typed.end());
  withdraw(of_test_file, {}, is_shard);
}

}  // namespace

named_files withdraw_outputs(const arguments& given) {
  // A test file that was refused has added no flags.
  named_files written =
      given.has("config") && !given.config ? files_written_by(given.text("config")) : named_files();
  for (auto& each : files_written(given)) written.push_back(std::move(each));
  return withdraw(written, {.inputs = files_read(given), .other_inputs = given.operands}, given.has("shard"));
}

arguments parse_or_withdraw(const command& syntax, const std::vector<std::string>& words,
                            const app::cluster& peers) {
  try {
    return {syntax, words};
  } catch (const setup_error&) {
    if (peers.leads()) withdraw_unparsed(words);
    throw;
  }
}

}  // namespace cowrk::cli
