#include "importers/flow/flow_writer.hpp"

#include <set>

#include "core/errors.hpp"
#include "importers/test_file_writer.hpp"
#include "importers/toml_text.hpp"
#include "text/text_template.hpp"

namespace cowrk::importers {
namespace {

void append_capture(std::string& out, const flows::capture_definition& how) {
  std::vector<std::string> keys;
  const auto add = [&](std::string_view key, std::string_view value) {
    append_string(keys.emplace_back(key) += " = ", value);
  };
  if (how.from != flows::capture_definition::source::body) add(how.source_name(), escape_braces(how.key));
  if (!how.regex.empty()) add("regex", how.regex);
  if (how.escapes == flows::capture_definition::coding::url) add("decode", "url");
  out += fmt::format("capture.{} = {{ {} }}\n", how.name, join(keys, ", "));
}

/// A form that is refused usually comes back with 200 in place of its redirect, so a redirect is required. An
/// error may be over by the next visit.
void append_status(std::string& out, unsigned status) {
  if (status >= 300 && status != 304)
    append_key(out, "expect-status", fmt::format("{}{}", status, status >= 400 ? ",2xx,304" : ""));
}

}  // namespace

std::string format_flow(const recording& test, const linked_flow& flow) {
  if (test.requests.size() > flows::most_steps)
    fail("a flow has at most {} steps, and this has {} requests; record less", flows::most_steps,
         test.requests.size());
  std::string out = start_of_test_file(test.url, false);
  const std::vector<double> pauses = test.pauses();
  std::set<std::string> names;
  for (std::size_t i = 0; i < test.requests.size(); ++i) {
    const recorded_request& request = test.requests[i];
    const linked_step& step = flow.steps[i];
    const std::string name = flow.name_of(test, i);
    if (names.size() < most_step_names) names.insert(name);
    append_string(out += "\n[[step]]\nname = ", names.contains(name) ? name : "others");
    // Each iteration is a new visit, as the recording was.
    out += i == 0 ? "\nclear-cookies = true\n" : "\n";
    append_key(out, "method", request.method);
    append_string(out += "url = ", step.url);
    out += '\n';
    append_headers_and_body(out, request, step.headers, step.body);
    append_status(out, request.status);
    for (const flows::capture_definition& each : step.captures) append_capture(out, each);
    if (i + 1 < pauses.size() && pauses[i + 1] > 0)
      out += fmt::format("think = \"{:.0f}ms\"\n", pauses[i + 1] * 1000);
  }
  return out;
}

}  // namespace cowrk::importers
