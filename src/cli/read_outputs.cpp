#include "cli/read_outputs.hpp"

namespace cowrk::cli {

app::outputs open_outputs(const arguments& given, bool active) {
  app::output_options options;
  const auto read_path = [&](std::string_view name, std::optional<std::string>& path) {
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
  options.text = {given.has("latency") || given.has("u_latency"), given.has("u_latency"),
                  given.has("details")};
  for (const std::string_view name : {"script", "body-file", "data", "targets", "cert", "key", "cacert"}) {
    if (given.has(name)) options.inputs.emplace_back(name, given.text(name));
  }
  options.other_inputs = given.operands;
  return {options, active};
}

}  // namespace cowrk::cli
