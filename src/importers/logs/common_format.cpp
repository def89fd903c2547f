#include "importers/logs/common_format.hpp"

#include "importers/logs/pattern.hpp"
#include "importers/timestamps.hpp"
#include "net/url.hpp"
#include "text/strings.hpp"

namespace cowrk::importers::logs {
namespace {

/// Takes the text in quotes that starts `line`, and the space behind it.
std::optional<std::string_view> take_quoted(std::string_view& line) {
  if (!line.starts_with('"')) return std::nullopt;
  const std::string_view rest = line.substr(1);
  std::size_t end = find_unescaped(rest, "\" ", escapes::backslash);
  if (end == std::string_view::npos && rest.ends_with('"')) end = rest.size() - 1;
  if (end == std::string_view::npos) return std::nullopt;
  line = rest.substr(std::min(end + 2, rest.size()));
  return rest.substr(0, end);
}

/// Before the time come the client, its identity and its user. The client may be a list of addresses.
bool read_client(std::string_view words, entry& into) {
  std::size_t count = 0;
  std::string_view first;
  std::string_view name;
  for (; words.find(' ') != std::string_view::npos; ++count) {
    const std::string_view word = take_until(words, ' ');
    if (count == 0) {
      first = word;
    } else if (word == "-") {
      break;
    } else if (words.find(' ') == std::string_view::npos) {
      // lighttpd has the host in the identity's place.
      if (is_domain(word)) into.set(field::host, word);
      break;
    } else if (!is_address(word)) {
      if (!name.empty() || !is_authority(word)) return false;
      name = word;
    } else if (!name.empty() && !is_address(first) && !is_domain(first) && !is_domain(name)) {
      // stern puts a pod and its container in front of the client.
      first = "-";
      name = {};
    }
  }
  if (count <= 1) return count == 1;
  // An address is a virtual host only with its port; without, it is the client's or a proxy's.
  const bool is_host_first =
      is_authority(first) ? !is_address(first) || first.find(':') < first.size() : is_wildcard(first);
  into.set(field::host, is_host_first && first != "-" ? first : name);
  return is_host_first || is_address(first);
}

/// Takes what a proxy's usual format says of its upstream, and a host that is marked as one.
void read_other_fields(std::string_view line, entry& into, std::string_view& other_name) {
  while (!line.empty()) {
    const std::optional<std::string_view> quoted = take_quoted(line);
    std::string_view value = quoted ? *quoted : take_until(line, ' ');
    field holds = field::ignored;
    if (!quoted && value.find('=') != std::string_view::npos) {
      const std::string_view label = take_until(value, '=');
      if (!equals_any_ignoring_case(label, {"host", "http_host", "vhost", "server_name"})) continue;
      if (value.size() > 1 && value.starts_with('"')) value = value.substr(1, value.size() - 2);
      holds = field::host;
    } else if (quoted ? value.find('@') != std::string_view::npos : value.starts_with('[')) {
      // Traefik's "router@provider", or the [service] of ingress-nginx.
      holds = field::upstream;
    } else if (is_domain(value) && other_name.empty()) {
      other_name = value;
    }
    if (!into.has(holds)) into.set(holds, value);
  }
}

/// Whether a second line has run into the end of the first.
bool has_another_time(std::string_view rest) {
  const std::size_t close = rest.find("] \"");
  if (close == std::string_view::npos) return false;
  rest = rest.substr(0, close);
  return parse_log_time(rest.substr(rest.rfind('[') + 1)).has_value();
}

/// Takes the two headers of the combined format, if they come next or behind some numbers.
bool take_headers_by_place(std::string_view& line, entry& into) {
  std::string_view rest = line;
  while (!rest.starts_with('"')) {
    if (!is_numeric(take_until(rest, ' '))) return false;
  }
  const std::optional<std::string_view> referer = take_quoted(rest);
  const std::optional<std::string_view> agent = take_quoted(rest);
  if (!referer || !agent) return false;
  // That is a host, and the user agent comes later.
  if (rest.starts_with('"') && rest.find('/') < rest.size() && is_domain(*agent)) return false;
  set_unescaped(into, {field::referer}, *referer, escapes::backslash);
  set_unescaped(into, {field::agent}, *agent, escapes::backslash);
  line = rest;
  return true;
}

/// Gives false if the line is cut short, or may have a header that this cannot find.
bool read_headers_by_look(std::string_view line, entry& into) {
  if (line.find("=\"") < line.size()) return line.find('/') == std::string_view::npos;
  while (!line.empty()) {
    const std::optional<std::string_view> value = take_quoted(line);
    if (!value && take_until(line, ' ').starts_with('"')) return false;
    if (!value || value->starts_with("HTTP/")) continue;
    const field which = net::is_absolute_url(*value) ? field::referer : field::agent;
    if (into.has(which) || (which == field::agent && !starts_with_product(*value))) continue;
    set_unescaped(into, {which}, *value, escapes::backslash);
  }
  return true;
}

}  // namespace

bool read_common_format(std::string_view line, entry& into, std::string_view& other_name) {
  const std::size_t close = line.find("] \"");
  const std::size_t open = close != std::string_view::npos ? line.rfind('[', close) : close;
  into.clear();
  other_name = {};
  if (open == std::string_view::npos || !line.substr(0, open).ends_with(' ') ||
      !read_client(line.substr(0, open - 1), into))
    return false;
  into.set(field::time, line.substr(open + 1, close - open - 1));
  line.remove_prefix(close + 2);

  const std::optional<std::string_view> request = take_quoted(line);
  const std::string_view status = take_until(line, ' ');
  if (!request || !is_numeric(status) || !is_numeric(take_until(line, ' '))) return false;
  // A line that was cut short has run on into the next.
  if (request->find("] \"") != std::string_view::npos || has_another_time(line)) return false;
  set_unescaped(into, {field::request}, *request, escapes::backslash);
  into.set(field::status, status);

  if (!take_headers_by_place(line, into) && !read_headers_by_look(line, into)) return false;
  read_other_fields(line, into, other_name);
  return true;
}

}  // namespace cowrk::importers::logs
