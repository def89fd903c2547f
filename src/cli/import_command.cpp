#include <future>
#include <map>

#include "app/exit_code.hpp"
#include "cli/commands.hpp"
#include "cli/guides.hpp"
#include "cli/load_flags.hpp"
#include "cli/manual.hpp"
#include "importers/access_log.hpp"
#include "importers/flow/flow_writer.hpp"
#include "importers/importers.hpp"
#include "net/url.hpp"
#include "secrets/credentials.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"
#include "text/decoding.hpp"

namespace cowrk::cli {
namespace {

/// How many requests have a credential in each place.
using credential_places = std::map<std::string, std::size_t>;

bool holds_credential(std::string_view text) { return secrets::mask_named_secrets(text) != text; }

credential_places credentials_in(const importers::recording& test) {
  credential_places places;
  for (const importers::recorded_request& request : test.requests) {
    if (holds_credential(request.url)) ++places["the URL"];
    if (holds_credential(request.body.value_or("")) || holds_credential(join(request.form, " ")))
      ++places["the body"];
    for (const auto& [name, value] : request.fields) {
      if (importers::has_variable(value)) continue;
      if (secrets::is_credential_header(name) ||
          (!secrets::is_harmless_header(name) && holds_credential(value)))
        ++places["the header " + name];
    }
  }
  for (const auto& [name, value] : test.settings) {
    if (holds_credential(value)) ++places["the " + name];
  }
  return places;
}

/// Says where the credentials are, and never what they are.
void print_notes(const std::vector<std::string>& notes, const credential_places& places,
                 std::string_view remark = {}) {
  for (const std::string& note : notes) print_diagnostic(fmt::format("note: {}\n", printable(note)));
  for (const auto& [place, count] : places) {
    if (count == 0) continue;
    warn_once(
        fmt::format("{} holds a credential{} in {} request{}; before you share the file, put "
                    "{{{{env:NAME}}}} in its place",
                    place, remark, count, count == 1 ? "" : "s"));
  }
}

void import_log(const arguments& given, const std::string& path) {
  std::string url;
  given.each("url", [&](const std::string& typed) { net::parse_url(url = net::with_implied_scheme(typed)); });
  const importers::access_log log(open_file(path), path,
                                  {given.text("encoding"), given.text("format"), given.all("host")});
  std::future<credential_places> places = std::async([&] {
    using request = importers::access_log::request;
    return credential_places{{"the URL", log.count(&request::target, holds_credential)},
                             {"the header Referer", log.count(&request::referer, holds_credential)}};
  });
  log.write_test_file(url, print_output);
  print_notes(log.notes, places.get());
}

void import_recording(const arguments& given, const std::string& path, bool is_har) {
  const std::string text = decode_text(read_file(path), path, given.text("encoding"));
  importers::origin_choice origins{.all = given.has("all-origins")};
  given.each("origin", [&](const std::string& url) {
    origins.others.push_back(net::parse_url(net::with_implied_scheme(url)).origin());
  });
  const importers::recording test = is_har ? importers::read_har(text, path, origins, given.has("flow"))
                                           : importers::read_curl_commands(text, path, given.has("scenario"));
  if (given.has("flow")) {
    const importers::linked_flow flow = importers::link_requests(test);
    print_output(importers::format_flow(test, flow));
    print_notes(test.notes, {});
    print_notes(flow.notes, flow.unlinked, " that could not be linked to a response,");
    return;
  }
  print_output(given.has("scenario") ? importers::format_scenario(test) : importers::format_test_file(test));
  print_notes(test.notes, credentials_in(test));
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
         {"host", 0, "NAME", "For log: keep only the requests for this virtual host", flag::repeats},
         {"format", 0, "LAYOUT", "For log: the layout of its lines, as in nginx's log_format"},
         {"flow", 0, "",
          "For har: print steps, with a capture for each value that a later request sends back",
          conflict{{"scenario"}, "choose one"}},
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
  for (const std::string_view name : {"origin", "all-origins", "flow"})
    given.require_for(name, kind == "har", "import har");
  given.refuse_conflicts();
  given.require_for("scenario", kind != "log", "import curl and import har");
  for (const std::string_view name : {"url", "host", "format"})
    given.require_for(name, kind == "log", "import log");

  const std::string path = input_path(given.operands[1]);
  given.each("encoding", checked_encoding);
  if (kind == "log") {
    import_log(given, path);
  } else {
    import_recording(given, path, kind == "har");
  }
  return app::exit_success;
}

}  // namespace cowrk::cli
