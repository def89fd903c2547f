#include "cli/read_outputs.hpp"

#include "cli/given_files.hpp"
#include "cli/withdrawal.hpp"

namespace cowrk::cli {

app::outputs open_outputs(const arguments& given, const app::cluster& peers, bool owns_standard_output) {
  const bool active = peers.leads();
  app::output_options options{.owns_standard_output = owns_standard_output};
  if (active) options.withdrawn = withdraw_outputs(given);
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
