// A browser's HTTP Archive.

#include <map>
#include <set>

#include "core/errors.hpp"
#include "importers/importers.hpp"
#include "importers/timestamps.hpp"
#include "net/url.hpp"
#include "text/decoding.hpp"
#include "text/json_records.hpp"
#include "text/percent_encoding.hpp"

namespace cowrk::importers {
namespace {

/// A value of the archive, or the lack of one.
struct har_value {
  har_value operator[](std::string_view key) const {
    return {document, at ? document->member(*at, key) : std::nullopt};
  }
  [[nodiscard]] std::string text() const { return at ? document->string_of(*at) : ""; }
  [[nodiscard]] std::vector<har_value> items() const {
    std::vector<har_value> all;
    for (const json_document::position item :
         at ? document->items(*at) : std::vector<json_document::position>())
      all.push_back({document, item});
    return all;
  }

  const json_document* document;
  std::optional<json_document::position> at;
};

struct har_entry {
  double started;
  std::size_t number;
  har_value value;
  /// Nothing for data:, ws: and the like.
  std::optional<net::url> url;
};

std::optional<net::url> http_url(const std::string& text) {
  if (!to_lower(text.substr(0, 4)).starts_with("http")) return std::nullopt;
  return net::parse_url(escape_target(text));
}

void read_headers(har_value headers, recorded_request& request) {
  std::vector<std::string> cookies;
  for (const har_value& header : headers.items()) {
    const std::string name = header["name"].text();
    // HTTP/2's pseudo-headers, and those of one connection, are made anew.
    if (name.starts_with(':') ||
        equals_any_ignoring_case(name,
                                 {"connection", "keep-alive", "proxy-connection", "transfer-encoding", "te"}))
      continue;
    if (equals_ignoring_case(name, "cookie")) {
      cookies.push_back(header["value"].text());
    } else {
      request.fields.emplace_back(name, trim(header["value"].text()));
    }
  }
  if (!cookies.empty()) request.fields.emplace_back("Cookie", join(cookies, "; "));
}

void read_body(har_value posted, recorded_request& request, recording& test) {
  if (!posted.at || !posted.document->is_object(*posted.at)) return;
  const std::string type = posted["mimeType"].text();
  if (!type.empty() && wire::find_field(request.fields, "content-type") == nullptr)
    request.fields.emplace_back("Content-Type", type);
  request.body = posted["text"].text();
  if (posted["encoding"].text() == "base64") request.body = from_base64(*request.body);
  if (!request.body) fail("its body is not valid base64");
  const bool is_multipart = contains_ignoring_case(type, "multipart/");
  if (is_multipart)
    test.note_once("browsers often leave the content of uploaded files out of a HAR file; look at the forms");
  if (!request.body->empty()) return;

  for (const har_value& parameter : posted["params"].items()) {
    if (is_multipart) {
      request.form.push_back(literal_part(parameter["name"].text(), parameter["value"].text()));
      continue;
    }
    append_percent_encoded(*request.body += request.body->empty() ? "" : "&", parameter["name"].text());
    append_percent_encoded(*request.body += '=', parameter["value"].text());
  }
  if (!request.form.empty()) request.body.reset();
}

recorded_request read_request(const har_entry& entry, recording& test) {
  const har_value sent = entry.value["request"];
  recorded_request request{sent["method"].text(), escape_target(sent["url"].text())};
  read_headers(sent["headers"], request);
  read_body(sent["postData"], request, test);
  request.status = parse_number<unsigned>(entry.value["response"]["status"].text()).value_or(0);
  request.took_s = std::max(parse_number<double>(entry.value["time"].text()).value_or(0), 0.0) / 1000;
  for (const har_value& header : entry.value["response"]["headers"].items()) {
    if (!equals_ignoring_case(header["name"].text(), "set-cookie")) continue;
    const std::string lines = header["value"].text();
    for (std::string_view cookie : split(lines, '\n'))
      request.cookies_set.emplace_back(trim(take_until(cookie, '=')));
  }
  return request;
}

std::string_view without_www(std::string_view host) { return host.substr(host.starts_with("www.") ? 4 : 0); }

std::string header_of(har_value entry, std::string_view name) {
  for (const har_value& header : entry["request"]["headers"].items()) {
    if (equals_ignoring_case(header["name"].text(), name)) return header["value"].text();
  }
  return {};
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
    if (const auto from = net::is_absolute_url(referer) ? http_url(referer) : std::nullopt)
      ++referrals[from->origin()];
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
    if (net::is_absolute_url(title) && title.find(' ') == std::string::npos) page = http_url(title);
  }
  if (!page) page = likely_page(entries);
  std::set<std::string> origins;
  if (!page) return origins;
  origins.insert(page->origin());
  for (const har_entry& entry : entries) {
    const std::string location = entry.value["response"]["redirectURL"].text();
    const std::optional<net::url> to = net::is_absolute_url(location) ? http_url(location) : std::nullopt;
    if (to && entry.url && origins.contains(entry.url->origin()) &&
        without_www(to->server.host) == without_www(page->server.host))
      origins.insert(to->origin());
  }
  return origins;
}

bool was_sent(har_value entry) {
  const har_value response = entry["response"];
  if (response["_fetchedViaServiceWorker"].text() == "true" ||
      contains_ignoring_case(response["_error"].text(), "blocked"))
    return false;
  return entry["_fromCache"].text().empty() && entry["response"]["status"].text() != "101" &&
         entry["request"]["method"].text() != "CONNECT";
}

}  // namespace

recording read_har(std::string_view text, std::string_view name, const origin_choice& origins) {
  json_document document;
  parse_json(document, text, name);
  const har_value log = har_value{&document, 0}["log"];
  if (!log["entries"].at) fail("{}: this is no HAR file: it has no log.entries", name);
  const auto with_place = [&](har_value entry, auto read) {
    try {
      read();
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", name, line_at(text, document.offset_of(entry.at.value_or(0))), problem.what());
    }
  };

  std::vector<har_entry> entries;
  for (const har_value& entry : log["entries"].items()) {
    with_place(entry, [&] {
      const std::string started = entry["startedDateTime"].text();
      const std::optional<double> seconds = started.empty() ? 0 : parse_iso_time(started);
      if (!seconds) fail("{} is not a time like 2030-01-31T12:00:00Z", quote(started));
      if (!entry["request"]["url"].at) fail("this entry has no request.url");
      entries.push_back({*seconds, entries.size(), entry, http_url(entry["request"]["url"].text())});
    });
  }
  std::sort(entries.begin(), entries.end(), [](const har_entry& a, const har_entry& b) {
    return std::tie(a.started, a.number) < std::tie(b.started, b.number);
  });

  std::set<std::string> kept;
  with_place(log, [&] { kept = own_origins(log, entries); });
  kept.insert(origins.others.begin(), origins.others.end());
  recording test;
  std::map<std::string, std::size_t> strangers;
  std::size_t unsent = 0;
  double start = 0;
  for (const har_entry& entry : entries) {
    if (!entry.url || !was_sent(entry.value)) {
      ++unsent;
    } else if (!origins.all && !kept.contains(entry.url->origin())) {
      ++strangers[entry.url->origin()];
    } else {
      if (test.requests.empty()) start = entry.started;
      with_place(entry.value, [&] { test.add(read_request(entry, test)); });
      test.requests.back().at = entry.started - start;
    }
  }
  if (test.requests.empty())
    fail("{}: it holds no HTTP request to the page's own origin; --origin or --all-origins adds others",
         name);
  test.choose_url();
  if (!strangers.empty())
    test.note_once(fmt::format("kept the requests to {}", join({kept.begin(), kept.end()}, ", ")));
  for (const auto& [origin, count] : strangers)
    test.note_once(fmt::format("left out {} to {}; --origin keeps an origin",
                               count == 1 ? "1 request" : fmt::format("{} requests", count), origin));
  if (unsent > 0)
    test.note_once(fmt::format(
        "left out {} of the entries, which came from the cache, were blocked or are no HTTP requests",
        unsent));
  return test;
}

}  // namespace cowrk::importers
