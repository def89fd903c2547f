// Chooses the requests of an HTTP Archive, as browsers and proxies write it.

#include <map>
#include <set>

#include "core/errors.hpp"
#include "importers/har_request.hpp"
#include "importers/importers.hpp"
#include "importers/timestamps.hpp"
#include "net/url.hpp"
#include "secrets/filter.hpp"
#include "text/decoding.hpp"
#include "text/digits.hpp"
#include "text/json_records.hpp"
#include "text/percent_encoding.hpp"
#include "workloads/targets/target.hpp"

namespace cowrk::importers {
namespace {

struct har_entry {
  double started;
  std::size_t number;
  har_value value;
  /// Nothing for data:, ws: and the like.
  std::optional<net::url> url;
};

bool is_http(std::string_view url) {
  return equals_any_ignoring_case(take_until(url, ':'), {"http", "https"});
}

/// Nothing also if it is malformed.
std::optional<net::url> http_url(const std::string& text) {
  try {
    return is_http(text) ? std::optional(net::parse_url(escape_target(text))) : std::nullopt;
  } catch (const setup_error&) {
    return std::nullopt;
  }
}

std::string_view without_www(std::string_view host) { return host.substr(host.starts_with("www.") ? 4 : 0); }

std::string header_of(har_value entry, std::string_view name) {
  return entry["request"]["headers"].value_named(name);
}

/// A document that the browser loaded; else the origin that most requests came from, a page, or the commonest
/// origin.
std::optional<net::url> likely_page(const std::vector<har_entry>& entries) {
  std::map<std::string, std::size_t> referrals;
  std::map<std::string, std::size_t> requests;
  for (const har_entry& entry : entries) {
    if (!entry.url) continue;
    const std::string purpose = header_of(entry.value, "sec-fetch-dest");
    if ((purpose.empty() ? entry.value["_resourceType"].text() : purpose) == "document") return entry.url;
    const std::string referer = header_of(entry.value, "referer");
    if (const auto from = http_url(referer)) ++referrals[from->origin()];
    ++requests[entry.url->origin()];
  }
  std::optional<net::url> page;
  std::tuple<std::size_t, bool, std::size_t> best;
  for (const har_entry& entry : entries) {
    if (!entry.url) continue;
    const bool is_page = !entry.value["_resourceType"].at &&
                         entry.value["request"]["method"].text() == "GET" &&
                         entry.value["response"]["content"]["mimeType"].text().starts_with("text/html");
    const std::tuple score{referrals[entry.url->origin()], is_page, requests[entry.url->origin()]};
    if (score > best) std::tie(page, best) = std::pair(entry.url, score);
  }
  return page;
}

/// The page's own, and where it redirects to on the same host, such as from http to https.
std::set<std::string> own_origins(har_value log, const std::vector<har_entry>& entries) {
  std::optional<net::url> page;
  // Chrome gives a page its URL as the title.
  if (const std::vector<har_value> pages = log["pages"].items(); !pages.empty()) {
    const std::string title = pages.front()["title"].text();
    if (title.find(' ') == std::string::npos) page = http_url(title);
  }
  if (!page) page = likely_page(entries);
  std::set<std::string> origins;
  if (!page) return origins;
  origins.insert(page->origin());
  for (const har_entry& entry : entries) {
    const std::string location = entry.value["response"]["redirectURL"].text();
    const std::optional<net::url> to = http_url(location);
    if (to && entry.url && origins.contains(entry.url->origin()) &&
        without_www(to->server.host) == without_www(page->server.host))
      origins.insert(to->origin());
  }
  return origins;
}

/// Whether a cache, a service worker or the browser itself gave the answer.
bool was_answered_locally(har_value entry, const har_recorder& recorder) {
  const har_value response = entry["response"];
  const std::string status = response["status"].text();
  // Chrome's marks. It also lists its own upgrade to https as a redirect.
  if (!equals_any_ignoring_case(entry["_fromCache"].text(), {"", "false"}) ||
      response["_fetchedViaServiceWorker"].text() == "true" ||
      !response["headers"].value_named("non-authoritative-reason").empty())
    return true;
  // A 304 is the server's, whatever gave the content.
  if (status == "304") return false;
  // Safari's mark.
  if (!equals_any_ignoring_case(entry["_fetchType"].text(), {"", "Network Load"})) return true;
  // Firefox has none, but such an entry took no time and reached no address.
  if (recorder.is_firefox) return entry["serverIPAddress"].text().empty() && entry["time"].text() == "0";
  // The format's own way to say it.
  return entry["cache"]["beforeRequest"]["lastAccess"].at && response["bodySize"].text() == "0" &&
         status == "200";
}

/// By Chrome's name for the error, or the system's words that a proxy passes on. After other errors, the
/// server may well have had the request.
bool has_failed_early(std::string_view error) {
  const std::initializer_list<std::string_view> causes{"BLOCKED",
                                                       "ERR_NAME_",
                                                       "ERR_DNS_",
                                                       "INTERNET_DISCONNECTED",
                                                       "ERR_ADDRESS_",
                                                       "CONNECTION_REFUSED",
                                                       "CONNECTION_FAILED",
                                                       "CONNECTION_TIMED_OUT",
                                                       "ERR_CERT_",
                                                       "ERR_SSL_",
                                                       "ERR_UNSAFE_PORT",
                                                       "ERR_CACHE_MISS",
                                                       "ACCESS_DENIED",
                                                       "service not known",
                                                       "nor servname",
                                                       "in name resolution",
                                                       "getaddrinfo",
                                                       "Connect call failed",
                                                       "connection refused",
                                                       "certificate verify failed"};
  return std::ranges::any_of(causes,
                             [&](std::string_view cause) { return contains_ignoring_case(error, cause); });
}

bool was_sent(har_value entry, const har_recorder& recorder) {
  const har_value response = entry["response"];
  return is_http(entry["request"]["url"].text()) && !was_answered_locally(entry, recorder) &&
         !has_failed_early(response["_error"].text()) && response["status"].text() != "101" &&
         entry["request"]["method"].text() != "CONNECT" &&
         !equals_ignoring_case(header_of(entry, "upgrade"), "websocket");
}

/// For a note, and so without its secrets.
std::string name_of(const har_entry& entry) {
  const har_value sent = entry.value["request"];
  const std::string url = sent["url"].text();
  return fmt::format("{} {} (entry {})", sent["method"].text(),
                     secrets::mask_text(net::citable_url(url.substr(0, url.find('#')))), entry.number + 1);
}

/// Adds the request, or else a note that says why it cannot be.
bool add_entry(recording& test, const har_entry& entry, const har_recorder& recorder) {
  try {
    recorded_request request = read_har_head(entry.value, recorder);
    if (targets::method_named(request.method) != request.method) fail("a test sends its methods in capitals");
    const std::string note = add_har_body(entry.value["request"], recorder, request);
    test.add(std::move(request));
    if (!note.empty()) test.notes.push_back(fmt::format("{}: {}", name_of(entry), note));
    return true;
  } catch (const setup_error& problem) {
    test.notes.push_back(fmt::format("left out {}: {}", name_of(entry), problem.what()));
    return false;
  }
}

/// mitmproxy and browsers write half of a surrogate pair for bytes that are no text, which JSON parsers
/// refuse.
std::string without_lone_surrogates(std::string_view json) {
  std::string text(json);
  const auto half_at = [&](std::size_t at) {
    return hex_behind(json.substr(std::min(at, json.size())), "\\u", 4).value_or(0) >> 10U;
  };
  constexpr unsigned first_half = 0x36;
  constexpr unsigned second_half = 0x37;
  for (std::size_t at = 0; (at = json.find('\\', at)) != std::string_view::npos; at += 2) {
    if (half_at(at) == first_half && half_at(at + 6) == second_half) {
      at += 6;
    } else if (half_at(at) == first_half || half_at(at) == second_half) {
      text.replace(at + 2, 4, "fffd");
    }
  }
  return text;
}

std::vector<har_entry> entries_by_time(const har_value& log, std::string_view text, std::string_view name) {
  std::vector<har_entry> entries;
  for (const har_value& entry : log["entries"].items()) {
    try {
      const std::string started = entry["startedDateTime"].text();
      const std::optional<double> seconds = started.empty() ? 0 : parse_iso_time(started);
      if (!seconds) fail("{} is not a time like 2030-01-31T12:00:00Z", quote(started));
      if (!entry["request"]["url"].at) fail("this entry has no request.url");
      entries.push_back({*seconds, entries.size(), entry, http_url(entry["request"]["url"].text())});
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", name, line_at(text, log.document->offset_of(entry.at.value_or(0))), problem.what());
    }
  }
  std::sort(entries.begin(), entries.end(), [](const har_entry& a, const har_entry& b) {
    return std::tie(a.started, a.number) < std::tie(b.started, b.number);
  });
  return entries;
}

}  // namespace

recording read_har(std::string_view text, std::string_view name, const origin_choice& origins,
                   bool keeps_responses) {
  json_document document;
  parse_json(document, without_lone_surrogates(text), name);
  const har_value log = har_value{&document, 0}["log"];
  if (!log["entries"].at) fail("{}: this is no HAR file: it has no log.entries", name);
  const std::vector<har_entry> entries = entries_by_time(log, text, name);

  std::set<std::string> kept = own_origins(log, entries);
  kept.insert(origins.others.begin(), origins.others.end());
  const har_recorder recorder(log);
  recording test;
  std::map<std::string, std::size_t> strangers;
  std::size_t unsent = 0;
  std::size_t unanswered = 0;
  std::optional<double> start;
  for (const har_entry& entry : entries) {
    if (!was_sent(entry.value, recorder)) {
      ++unsent;
    } else if (entry.url && !origins.all && !kept.contains(entry.url->origin())) {
      ++strangers[entry.url->origin()];
    } else if (add_entry(test, entry, recorder)) {
      unanswered += entry.value["response"]["status"].text() == "0" ? 1 : 0;
      if (keeps_responses) add_har_response(entry.value["response"], test.requests.back());
      start = start.value_or(entry.started);
      test.requests.back().at = entry.started - *start;
    }
  }
  if (test.requests.empty() && !test.notes.empty())
    fail("{}: no request can be rebuilt; {}", name, printable(test.notes.front()));
  constexpr std::string_view why_unsent =
      "came from a cache or a service worker, reached no server or are no HTTP requests";
  if (test.requests.empty() && strangers.empty() && unsent > 0)
    fail("{}: all its entries {}; record it again with the cache disabled", name, why_unsent);
  if (test.requests.empty())
    fail("{}: it holds no HTTP request to the page's own origin; --origin or --all-origins adds others",
         name);
  test.choose_url();
  if (!strangers.empty())
    test.notes.push_back(fmt::format("kept the requests to {}", join({kept.begin(), kept.end()}, ", ")));
  for (const auto& [origin, count] : strangers)
    test.notes.push_back(fmt::format("left out {} to {}; --origin keeps an origin",
                                     count == 1 ? "1 request" : fmt::format("{} requests", count), origin));
  if (unsent > 0)
    test.notes.push_back(fmt::format("left out {} of the entries, which {}", unsent, why_unsent));
  const auto has_content = [](const recorded_request& each) { return !each.response_body.empty(); };
  if (keeps_responses && std::ranges::none_of(test.requests, has_content))
    test.notes.emplace_back(
        "the file holds no response's content, so only headers could be linked; save it again with the "
        "content");
  if (unanswered > 0) {
    test.notes.push_back(fmt::format(
        "kept {} of the entries that got no response; the file does not show whether they reached a server",
        unanswered));
  }
  return test;
}

}  // namespace cowrk::importers
