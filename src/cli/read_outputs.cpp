#include "cli/read_outputs.hpp"

#include "cli/given_files.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

std::optional<std::string>* report_path(app::output_options& options, std::string_view flag_name) {
  if (flag_name == "junit") return &options.junit;
  if (flag_name == "markdown") return &options.markdown;
  return flag_name == "html" ? &options.html : nullptr;
}

/// For words that cannot be parsed. Any other word that ends as a report's path does may name it as an input.
void withdraw_reports(const std::vector<std::string>& words, const std::string& reason) {
  app::output_options options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string_view value = words[i];
    const std::string_view name = take_until(value, '=');
    std::optional<std::string>* const path =
        name.starts_with("--") ? report_path(options, name.substr(2)) : nullptr;
    if (path == nullptr) continue;
    if (value.empty() && i + 1 < words.size()) value = words[i + 1];
    if (std::count_if(words.begin(), words.end(),
                      [&](const std::string& word) { return word.ends_with(value); }) == 1)
      *path = value;
  }
  app::withdraw_reports(options, reason);
}

}  // namespace

void withdraw_reports(const arguments& given, const std::string& reason) {
  app::output_options options{.inputs = files_read(given), .other_inputs = given.operands};
  for (const auto& [name, path] : files_written(given)) {
    if (std::optional<std::string>* const own = report_path(options, name)) *own = path;
  }
  app::withdraw_reports(options, reason);
}

arguments parse_or_withdraw(const command& syntax, const std::vector<std::string>& words,
                            const app::cluster& peers) {
  try {
    return {syntax, words};
  } catch (const setup_error& problem) {
    if (peers.leads()) withdraw_reports(words, problem.what());
    throw;
  }
}

app::outputs open_outputs(const arguments& given, const app::cluster& peers, bool owns_standard_output) {
  const bool active = peers.leads();
  if (active) withdraw_reports(given, "cowrk did not get to the end of the run; its own output says why");
  app::output_options options{.owns_standard_output = owns_standard_output};
  const auto read_path = [&](std::string_view name, std::optional<std::string>& path) {
    // Another command may have a switch of that name.
    const auto is_this_file = [&](const flag* entry) {
      return entry->name == name && entry->file == file_role::written;
    };
    if (std::ranges::none_of(given.entries(), is_this_file)) return;
    given.each(name, [&](const std::string& value) {
      // As with any flag, a value is checked even if a later one overrides it.
      if (path && active) output_file{*path};
      path = value;
    });
  };
  read_path("json", options.json);
  read_path("csv", options.csv);
  read_path("hdr-log", options.hdr_log);
  read_path("html", options.html);
  read_path("junit", options.junit);
  read_path("markdown", options.markdown);
  read_path("log-requests", options.request_log);
  if (options.request_log && !active && options.request_log != "-" &&
      !options.request_log->starts_with("/dev/"))
    *options.request_log += fmt::format(".{}", peers.shard().value_or(metrics::shard_id{}).index - 1);
  given.read("prometheus", options.prometheus, [](const std::string& text) {
    if (text.find(':') == std::string::npos) return net::parse_host_port("127.0.0.1:" + text);
    return net::parse_host_port(text.starts_with(':') ? "127.0.0.1" + text : text);
  });
  options.text = {given.has("latency") || given.has("u_latency"), given.has("u_latency"),
                  given.has("details")};
  options.inputs = files_read(given);
  options.other_inputs = given.operands;
  return {options, active};
}

}  // namespace cowrk::cli
