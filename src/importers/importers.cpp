#include "importers/importers.hpp"

#include <map>

#include "core/errors.hpp"
#include "net/url.hpp"

namespace cowrk::importers {

std::string literal_part(std::string_view name, std::string_view value) {
  std::string part = std::string(name) + '=';
  for (const char& c : value) {
    const bool has_meaning =
        c == ';' || c == '{' || (&c == value.data() && (c == '@' || c == '<' || c == '"'));
    part += has_meaning ? fmt::format(R"({{{{"{}"}}}})", c) : std::string(1, c);
  }
  return part;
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
