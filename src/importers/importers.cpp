#include "importers/importers.hpp"

#include <map>

#include "core/errors.hpp"
#include "net/url.hpp"
#include "workloads/targets/body.hpp"

namespace cowrk::importers {
namespace {

/// Unicode keeps U+FDD0 and U+FDD1 for a program's own use.
constexpr std::string_view variable_start =
    "\xef\xb7\x90"
    "env.";
constexpr std::string_view variable_end = "\xef\xb7\x91";

}  // namespace

std::string marked_variable(std::string_view name) {
  return fmt::format("{}{}{}", variable_start, name, variable_end);
}

bool has_variable(std::string_view text) { return text.find(variable_start) != std::string_view::npos; }

std::string with_placeholders(std::string_view test_file) {
  std::string out;
  while (!test_file.empty()) {
    std::string_view line = take_until(test_file, '\n');
    // A shell escapes nothing, while a plain placeholder would be escaped in JSON or in a form.
    const std::string_view opening = line.starts_with("body") ? "{{raw:env:" : "{{env:";
    for (std::size_t start = 0; (start = line.find(variable_start)) != std::string_view::npos;) {
      out.append(line.substr(0, start)).append(opening);
      line.remove_prefix(start + variable_start.size());
      const std::string_view name = line.substr(0, line.find(variable_end));
      out.append(name) += "}}";
      line.remove_prefix(std::min(line.size(), name.size() + variable_end.size()));
    }
    out.append(line) += '\n';
  }
  return out;
}

std::string without_cookies(std::string_view header, const std::set<std::string, std::less<>>& names) {
  std::vector<std::string> kept;
  for (const std::string_view cookie : split(header, ';')) {
    if (!names.contains(cookie.substr(0, cookie.find('=')))) kept.emplace_back(cookie);
  }
  return join(kept, "; ");
}

bool recorded_request::has_text_body() const {
  return body && valid_utf8(*body) == *body && !targets::is_binary(*body);
}

std::vector<double> recording::pauses() const {
  constexpr double shortest_s = 0.5;
  std::vector<double> all;
  double idle_from = 0;
  for (const recorded_request& request : requests) {
    const double pause = request.at.value_or(0) - idle_from;
    all.push_back(pause >= shortest_s ? pause : 0);
    idle_from = std::max(idle_from, request.at.value_or(0) + request.took_s);
  }
  return all;
}

void recording::add(recorded_request request) {
  const net::url parsed = net::parse_url(request.url);
  if (!parsed.is_http()) fail("only http:// and https:// URLs can be imported");
  if (!wire::is_token(request.method)) fail("{} is not a method", quote(request.method));
  const std::string origin = fmt::format("{}://{}", parsed.scheme, parsed.scoped_authority());
  request.url = origin + parsed.target;
  if (!parsed.credentials.empty() && wire::find_field(request.fields, "authorization") == nullptr)
    request.fields.emplace_back("Authorization", wire::basic_credentials(parsed.credentials));
  // These are written when the request is sent.
  std::erase_if(request.fields, [&](const auto& field) {
    return equals_ignoring_case(field.first, "content-length") ||
           (equals_ignoring_case(field.first, "host") && field.second == parsed.authority);
  });
  for (const auto& [name, value] : request.fields) wire::require_valid_field(name, value);
  requests.push_back(std::move(request));
}

void recording::choose_url() {
  const auto origin_size = [](const recorded_request& request) {
    return request.url.find('/', request.url.find("://") + 3);
  };
  std::map<std::string, std::size_t> counts;
  for (const recorded_request& request : requests) {
    const std::string origin = request.url.substr(0, origin_size(request));
    if (++counts[origin] > counts[url]) url = origin;
  }
  for (recorded_request& request : requests) {
    if (request.url.substr(0, origin_size(request)) == url) request.url.erase(0, url.size());
  }
}

void recording::note_once(std::string note) {
  constexpr std::size_t most_notes = 50;
  if (notes.size() < most_notes && std::find(notes.begin(), notes.end(), note) == notes.end())
    notes.push_back(std::move(note));
}

}  // namespace cowrk::importers
