#include "client/cookie_jar.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>

#include "client/public_suffixes.hpp"
#include "client/trust.hpp"
#include "text/strings.hpp"
#include "wire/fields.hpp"

namespace cowrk::client {
namespace {

constexpr auto npos = std::string_view::npos;

bool domain_matches(std::string_view host, std::string_view domain) {
  if (equals_ignoring_case(host, domain)) return true;
  const bool is_address = host.find(':') != npos || host.find_first_not_of("0123456789.") == npos;
  return !is_address && host.size() > domain.size() && host[host.size() - domain.size() - 1] == '.' &&
         equals_ignoring_case(host.substr(host.size() - domain.size()), domain);
}

bool path_matches(std::string_view path, std::string_view scope) {
  return path.starts_with(scope) &&
         (path.size() == scope.size() || scope.ends_with('/') || path[scope.size()] == '/');
}

/// The number of `fewest` to `most` digits that starts `token`.
std::optional<int> leading_number(std::string_view token, std::size_t fewest, std::size_t most) {
  const std::string_view digits = token.substr(0, token.find_first_not_of("0123456789"));
  return digits.size() >= fewest && digits.size() <= most ? parse_number<int>(digits) : std::nullopt;
}

/// Seconds into the day. Out of range gives -1, which makes the whole date invalid.
std::optional<int> time_of_day(std::string_view token) {
  const auto parts = split(token, ':');
  if (parts.size() < 3) return std::nullopt;
  const auto hour = leading_number(parts[0], 1, 2);
  const auto minute = leading_number(parts[1], 1, 2);
  const auto second = leading_number(parts[2], 1, 2);
  if (!hour || !minute || !second) return std::nullopt;
  return *hour > 23 || *minute > 59 || *second > 59 ? -1 : *hour * 3600 + *minute * 60 + *second;
}

std::optional<int> month_of(std::string_view token) {
  constexpr std::string_view names = "janfebmaraprmayjunjulaugsepoctnovdec";
  for (std::size_t i = 0; i < names.size(); i += 3) {
    if (equals_ignoring_case(token.substr(0, 3), names.substr(i, 3))) return static_cast<int>(i / 3 + 1);
  }
  return std::nullopt;
}

}  // namespace

cookie_site site_of(const network_options& network, const net::url& server, std::string_view host,
                    std::string_view target) {
  return {host, target.substr(0, target.find('?')), server.secure() || is_on_loopback(network, server)};
}

std::string without_cookie(std::string_view header, std::string_view name) {
  std::string kept;
  for (const std::string_view pair : split(header, ';')) {
    if (!pair.empty() && trim(pair.substr(0, pair.find('='))) != name)
      kept.append(kept.empty() ? "" : "; ").append(pair);
  }
  return kept;
}

std::optional<std::int64_t> parse_cookie_date(std::string_view text) {
  std::optional<int> time;
  std::optional<int> day;
  std::optional<int> month;
  std::optional<int> year;
  while (!text.empty()) {
    const auto* end =
        std::find_if(text.begin(), text.end(), [](char c) { return !is_alphanumeric(c) && c != ':'; });
    const std::string_view token(text.begin(), end);
    text.remove_prefix(std::min(text.size(), token.size() + 1));
    const auto fills = [](std::optional<int>& part, std::optional<int> value) {
      return !part && (part = value).has_value();
    };
    if (fills(time, time_of_day(token)) || fills(day, leading_number(token, 1, 2)) ||
        fills(month, month_of(token)))
      continue;
    fills(year, leading_number(token, 2, 4));
  }
  if (!time || !day || !month || !year || *time < 0) return std::nullopt;
  if (*year < 100) *year += *year < 70 ? 2000 : 1900;
  const auto date = std::chrono::year(*year) / *month / *day;
  if (*year < 1601 || !date.ok()) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count() + *time;
}

void cookie_jar::read_attributes(std::string_view attributes, std::int64_t now, cookie& into) {
  bool has_max_age = false;
  while (!attributes.empty()) {
    std::string_view value = take_until(attributes, ';');
    const std::string_view name = trim(take_until(value, '='));
    const auto is = [&](std::string_view wanted) { return equals_ignoring_case(name, wanted); };
    value = trim(value);
    if (is("expires") && !has_max_age) {
      into.expires = parse_cookie_date(value).value_or(into.expires);
    } else if (const auto seconds = parse_number<std::int64_t>(value); is("max-age") && seconds) {
      has_max_age = true;
      into.expires = *seconds <= 0 ? INT64_MIN : now + std::min(*seconds, INT64_MAX / 2);
    } else if (is("domain") && !value.empty()) {
      into.domain = to_lower(value.substr(value.starts_with('.') ? 1 : 0));
    } else if (is("path")) {
      into.path = value.starts_with('/') ? value : "";
    } else if (is("secure")) {
      into.secure = true;
    }
  }
}

void cookie_jar::store(std::string_view set_cookie, const cookie_site& from, std::int64_t now) {
  std::string_view pair = take_until(set_cookie, ';');
  if (pair.find('=') == npos || pair.size() > max_cookie_size || !is_field_value(pair)) return;
  // Some servers set a cookie anew in every response, so the memory for its value is used again.
  thread_local std::string spare;
  cookie fresh{std::string(trim(take_until(pair, '='))), std::move(spare)};
  fresh.value = trim(pair);
  read_attributes(set_cookie, now, fresh);
  fresh.host_only = fresh.domain.empty();
  if (fresh.host_only) fresh.domain = to_lower(from.host);
  const bool too_wide =
      !fresh.host_only && !equals_ignoring_case(fresh.domain, from.host) && is_public_suffix(fresh.domain);
  if (fresh.name.empty() || too_wide || !domain_matches(from.host, fresh.domain)) return;
  if (fresh.path.empty()) fresh.path = from.path.substr(0, std::max<std::size_t>(from.path.rfind('/'), 1));
  put(fresh);
  spare = std::move(fresh.value);
  std::erase_if(cookies_, [&](const cookie& other) { return other.expires <= now; });
}

void cookie_jar::take_changes(const cookie_jar& before, const cookie_jar& after) {
  std::erase_if(cookies_,
                [&](const cookie& own) { return before.find(own) != nullptr && after.find(own) == nullptr; });
  for (const cookie& each : after.cookies_) {
    const cookie* old = before.find(each);
    const cookie* own = find(each);
    if (old == nullptr || old->value != each.value || own == nullptr || own->value == each.value) put(each);
  }
}

const cookie_jar::cookie* cookie_jar::find(const cookie& like) const {
  const auto found = std::ranges::find_if(cookies_, [&](const cookie& each) {
    return each.name == like.name && each.domain == like.domain && each.path == like.path;
  });
  return found != cookies_.end() ? &*found : nullptr;
}

void cookie_jar::put(const cookie& fresh) {
  if (const cookie* same = find(fresh)) {
    const auto old = cookies_.begin() + (same - cookies_.data());
    old->value = fresh.value;
    std::tie(old->expires, old->host_only, old->secure) =
        std::tie(fresh.expires, fresh.host_only, fresh.secure);
  } else {
    if (cookies_.size() >= max_cookies) cookies_.erase(cookies_.begin());
    const auto shorter = [&](const cookie& other) { return other.path.size() < fresh.path.size(); };
    const auto place = std::find_if(cookies_.begin(), cookies_.end(), shorter);
    cookies_.insert(place, fresh);
  }
}

std::string cookie_jar::header_for(const cookie_site& to, std::int64_t now) const {
  std::string header;
  append_header(header, to, now);
  return header;
}

void cookie_jar::append_header(std::string& header, const cookie_site& to, std::int64_t now) const {
  for (const cookie& each : cookies_) {
    const bool at_home =
        each.host_only ? equals_ignoring_case(to.host, each.domain) : domain_matches(to.host, each.domain);
    if (!at_home || each.expires <= now || (each.secure && !to.secure) || !path_matches(to.path, each.path))
      continue;
    header.append(header.empty() ? "" : "; ").append(each.name).append("=").append(each.value);
  }
}

std::string cookie_jar::value_of(std::string_view name, std::int64_t now) const {
  for (const cookie& each : cookies_) {
    if (each.name == name && each.expires > now) return each.value;
  }
  return {};
}

}  // namespace cowrk::client
