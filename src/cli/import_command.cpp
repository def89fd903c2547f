#include "app/exit_code.hpp"
#include "cli/commands.hpp"
#include "cli/guides.hpp"
#include "cli/load_flags.hpp"
#include "cli/manual.hpp"
#include "importers/access_log.hpp"
#include "importers/importers.hpp"
#include "net/url.hpp"
#include "secrets/credentials.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"
#include "text/decoding.hpp"

namespace cowrk::cli {
namespace {

/// Says where they are, and never what they are.
void point_out_credentials(const importers::recording& test) {
  std::map<std::string, std::size_t> places;
  const auto holds_secret = [](std::string_view text) { return secrets::mask_text(text) != text; };
  for (const importers::recorded_request& request : test.requests) {
    if (request.url.find_first_of("=@J") != std::string::npos && holds_secret(request.url))
      ++places["the URL"];
    if (holds_secret(request.body.value_or("")) || holds_secret(join(request.form, " ")))
      ++places["the body"];
    for (const auto& [name, value] : request.fields) {
      if (importers::has_variable(value)) continue;
      if (secrets::is_credential_header(name) || (!secrets::is_harmless_header(name) && holds_secret(value)))
        ++places["the header " + name];
    }
  }
  for (const auto& [name, value] : test.settings) {
    if (holds_secret(value)) ++places["the " + name];
  }
  for (const auto& [place, count] : places) {
    warn_once(fmt::format(
        "{} holds a credential in {} request{}; before you share the file, put {{{{env:NAME}}}} in its place",
        place, count, count == 1 ? "" : "s"));
  }
}

}  // namespace

const command& import_syntax() {
  static const command syntax{
      "cowrk import",
      "print a test file that sends recorded requests",
      {"curl|har|log FILE [FLAGS]"},
      {{"Flags",
        {{"origin", 0, "URL", "For har: also keep the requests to this origin", flag::repeats},
         {"all-origins", 0, "", "For har: keep the requests to every origin, third parties included"},
         {"url", 0, "URL", "For log: the server to send to"},
         {"scenario", 0, "", "For curl and har: print a C++ scenario instead"},
         *load_command().find("encoding")}},
       manual_flags()},
      import_guide(),
      {"curl", "har", "log"},
      {},
      cowrk_family};
  return syntax;
}

int import_command(const std::vector<std::string>& words) {
  const command& syntax = import_syntax();
  const arguments given(syntax, words);
  if (answer_manual_flags(syntax, given)) return app::exit_success;
  const std::string kind = given.operands.empty() ? "" : given.operands.front();
  if (given.operands.size() != 2 || (kind != "curl" && kind != "har" && kind != "log"))
    fail("import takes curl, har or log, and then a file, or - for standard input");
  for (const std::string_view name : {"origin", "all-origins"})
    given.require_for(name, kind == "har", "import har");
  given.require_for("scenario", kind != "log", "import curl and import har");
  given.require_for("url", kind == "log", "import log");

  const std::string path = input_path(given.operands[1]);
  given.each("encoding", checked_encoding);
  const std::string text = decode_text(read_file(path), path, given.text("encoding"));
  importers::origin_choice origins{.all = given.has("all-origins")};
  given.each("origin", [&](const std::string& url) {
    origins.others.push_back(net::parse_url(net::with_implied_scheme(url)).origin());
  });
  importers::recording test = [&] {
    if (kind == "log") return importers::read_access_log(text, path);
    if (kind == "har") return importers::read_har(text, path, origins);
    return importers::read_curl_commands(text, path, given.has("scenario"));
  }();
  given.each("url",
             [&](const std::string& url) { net::parse_url(test.url = net::with_implied_scheme(url)); });

  print_output(given.has("scenario") ? importers::format_scenario(test) : importers::format_test_file(test));
  for (const std::string& note : test.notes) print_diagnostic(fmt::format("note: {}\n", printable(note)));
  point_out_credentials(test);
  return app::exit_success;
}

}  // namespace cowrk::cli
