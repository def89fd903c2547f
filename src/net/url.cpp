#include "net/url.hpp"

#include <algorithm>
#include <vector>

#include "core/errors.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk::net {
namespace {

constexpr auto npos = std::string_view::npos;

/// Splits an authority. The port is empty if there is none.
std::pair<std::string_view, std::string_view> split_authority(std::string_view authority,
                                                              std::string_view shown) {
  const bool bracketed = authority.starts_with('[');
  if (!bracketed && std::count(authority.begin(), authority.end(), ':') > 1) {
    fail("{} has too many colons; put an IPv6 address in brackets, like [::1]:8080", quote(shown));
  }
  const std::size_t end = std::min(authority.find(bracketed ? ']' : ':'), authority.size());
  if (bracketed && end == authority.size()) fail("{} lacks the ']' after its IPv6 address", quote(shown));
  const std::string_view host = bracketed ? authority.substr(1, end - 1) : authority.substr(0, end);
  std::string_view rest = authority.substr(bracketed ? end + 1 : end);
  if (host.empty()) fail("{} has no host; write it like 127.0.0.1:8080", quote(shown));
  const std::string_view punctuation = bracketed ? ":.%-_" : "-._~";
  const auto fits = [&](char c) { return is_alphanumeric(c) || punctuation.find(c) != npos; };
  if (!std::all_of(host.begin(), host.end(), fits) || (!rest.empty() && rest.front() != ':') ||
      (bracketed && (host.find(':') >= host.find('%') || host.ends_with('%')))) {
    fail("{} has an invalid host; use a name in ASCII, or an IP address", quote(shown));
  }
  if (!rest.empty()) rest.remove_prefix(1);
  return {host, rest};
}

std::string remove_dot_segments(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  std::vector<std::string> kept;
  const auto segments = split(path.substr(1), '/');
  for (const std::string_view& segment : segments) {
    if (segment == ".." && !kept.empty()) kept.pop_back();
    if (segment != "." && segment != "..") {
      kept.emplace_back(segment);
    } else if (&segment == &segments.back()) {
      kept.emplace_back();
    }
  }
  return fmt::format("/{}{}", join(kept, "/"), target.substr(path.size()));
}

}  // namespace

std::string host_port::text() const {
  return host.find(':') == npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

std::string url::origin() const { return to_lower(scheme + "://" + server.text()); }

std::string url::scoped_authority() const {
  const std::size_t zone = server.host.find('%');
  if (zone == npos) return authority;
  return std::string(authority).insert(authority.find(']'), "%25" + server.host.substr(zone + 1));
}

std::string_view without_zone(std::string_view host) {
  return host.find(':') == npos ? host : host.substr(0, host.find('%'));
}

bool is_absolute_url(std::string_view text) {
  const std::size_t end = text.find("://");
  return end != npos && end > 0 && std::all_of(text.begin(), text.begin() + end, is_alphanumeric);
}

std::string with_implied_scheme(std::string_view text) {
  const std::string_view authority = text.substr(0, text.find_first_of("/?"));
  const std::size_t colon = authority.rfind(':');
  const bool has_port =
      colon != npos && colon > 0 && parse_number<std::uint16_t>(authority.substr(colon + 1));
  // The resolver would read a plain number, as in the time 12:30, as an address.
  const bool has_host = authority.find_first_not_of("0123456789") < colon;
  return fmt::format("{}{}", has_port && has_host ? "http://" : "", text);
}

url parse_url(std::string_view text) {
  const std::string shown = citable_url(text);
  if (!is_absolute_url(text))
    fail("invalid URL {}: start it with http://, https://, ws://, tcp:// or udp://", quote(shown));
  if (std::any_of(text.begin(), text.end(), [](char c) { return c == ' ' || is_control(c); })) {
    fail("invalid URL {}: it holds a space or a control character; write a space as %20", quote(shown));
  }
  url parsed;
  parsed.scheme = to_lower(take_until(text, ':'));
  if (!equals_any_ignoring_case(parsed.scheme, {"http", "https", "ws", "wss", "tcp", "tls", "udp"}))
    fail("invalid URL {}: the scheme must be http, https, ws, wss, tcp, tls or udp", quote(shown));
  text = text.substr(2, text.find('#') - 2);

  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  parsed.target = escape_target(text.substr(authority.size()));
  if (!parsed.target.starts_with('/')) parsed.target = "/" + parsed.target;
  if (const std::size_t at = authority.rfind('@'); at != npos) {
    parsed.credentials = percent_decode(authority.substr(0, at));
    if (parsed.credentials.find(':') == npos) parsed.credentials += ':';
    authority.remove_prefix(at + 1);
  }

  try {
    const auto [host, port] = split_authority(authority, shown);
    if (port.empty() && parsed.is_raw())
      fail("{} has no port; write it like {}://127.0.0.1:7", quote(shown), parsed.scheme);
    const std::uint16_t usual_port = parsed.secure() ? 443 : 80;
    parsed.server = {std::string(host),
                     port.empty() ? usual_port : parse_number<std::uint16_t>(port).value_or(0)};
    if (parsed.server.port == 0) fail("{} needs a port from 1 to 65535", quote(shown));
  } catch (const setup_error& problem) {
    fail("invalid URL: {}", problem.what());
  }
  if (authority.ends_with(':')) authority.remove_suffix(1);
  parsed.authority = authority;
  if (const std::size_t zone = authority.find('%'); zone != npos) {
    parsed.authority.erase(zone, authority.find(']') - zone);
    // RFC 6874 writes the sign as "%25". Like curl, we take it bare too.
    std::string& host = parsed.server.host;
    if (host.size() > zone + 2 && host.compare(zone, 2, "25") == 0) host.erase(zone, 2);
  }
  return parsed;
}

host_port parse_host_port(std::string_view text) {
  const auto [host, port] = split_authority(text, text);
  const auto number = parse_number<std::uint16_t>(port);
  if (!number) fail("{} needs a port up to 65535; write it like 127.0.0.1:8080", quote(text));
  return {std::string(host), *number};
}

url resolve_reference(const url& base, std::string_view reference) {
  reference = trim(reference.substr(0, reference.find('#')));
  const std::string_view path = std::string_view(base.target).substr(0, base.target.find('?'));
  std::string absolute = fmt::format("{}://{}", base.scheme, base.scoped_authority());
  if (is_absolute_url(reference)) {
    absolute.clear();
  } else if (reference.starts_with("//")) {
    absolute = base.scheme + ":";
  } else if (reference.empty()) {
    absolute += base.target;
  } else if (!reference.starts_with('/')) {
    absolute += reference.starts_with('?') ? path : path.substr(0, path.rfind('/') + 1);
  }
  for (const char c : reference) absolute += c == ' ' ? std::string_view("%20") : std::string_view(&c, 1);
  url resolved = parse_url(absolute);
  resolved.target = remove_dot_segments(resolved.target);
  return resolved;
}

std::string citable_url(std::string_view text) {
  const std::size_t query = text.find('?');
  return mask_password(text.substr(0, query)) + (query != npos ? "?..." : "");
}

std::string mask_password(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == npos) return std::string(text);
  const std::size_t start = scheme_end + 3;
  const std::string_view authority = text.substr(start, text.find_first_of("/?", start) - start);
  const std::size_t at = authority.rfind('@');
  if (at == npos) return std::string(text);
  // A user name without a password is usually a token.
  const std::size_t kept = authority.find(':') < at ? authority.find(':') + 1 : 0;
  return fmt::format("{}***{}", text.substr(0, start + kept), text.substr(start + at));
}

}  // namespace cowrk::net
