#include "importers/curl_cookies.hpp"

#include <ctime>
#include <map>
#include <tuple>

#include "core/errors.hpp"
#include "importers/shell_output.hpp"
#include "net/address.hpp"
#include "text/decoding.hpp"

namespace cowrk::importers {
namespace {

/// The values of -b that are cookies, or else those that name files.
std::vector<std::string> cookie_values(const curl_arguments& given, bool are_files) {
  std::vector<std::string> values = given.values("cookie");
  std::erase_if(
      values, [&](const std::string& value) { return (value.find('=') == std::string::npos) != are_files; });
  return values;
}

bool is_for_host(const saved_cookie& cookie, const std::string& host) {
  return host == cookie.domain || (cookie.covers_subdomains && host.ends_with('.' + cookie.domain));
}

bool is_for_path(const saved_cookie& cookie, std::string_view path) {
  std::string_view scope = cookie.path;
  if (scope.ends_with('/')) scope.remove_suffix(1);
  return path.starts_with(scope) && (path.size() == scope.size() || path[scope.size()] == '/');
}

/// Takes out those that go to `url`, in curl's order: the most specific first, and of equal ones the latest.
std::vector<saved_cookie> take_due(std::vector<saved_cookie>& all, const std::string& host,
                                   const net::url& url) {
  const bool is_secure = url.secure() || net::is_loopback_host(host);
  const auto is_due = [&](const saved_cookie& cookie) {
    return is_for_host(cookie, host) && is_for_path(cookie, url.target.substr(0, url.target.find('?'))) &&
           (is_secure || !cookie.is_secure);
  };
  std::multimap<std::tuple<std::size_t, std::size_t, std::size_t>, saved_cookie> ranked;
  for (const saved_cookie& cookie : all) {
    if (is_due(cookie))
      ranked.emplace(std::tuple(cookie.path.size(), cookie.domain.size(), cookie.name.size()), cookie);
  }
  std::erase_if(all, is_due);
  std::vector<saved_cookie> due;
  for (; !ranked.empty(); ranked.erase(std::prev(ranked.end()))) due.push_back(ranked.rbegin()->second);
  return due;
}

/// A Host header decides which cookies curl sends.
std::string cookie_host(const recorded_request& request, const net::url& url) {
  const std::string* const own = wire::find_field(request.fields, "host");
  return to_lower(own != nullptr && !own->starts_with('[') ? own->substr(0, own->find(':'))
                                                           : url.server.host);
}

}  // namespace

bool has_cookie_engine(const curl_arguments& given) {
  return given.has("cookie-jar") || !cookie_values(given, true).empty();
}

void curl_cookies::load(const std::string& path, bool drops_session) {
  if (path.empty() || path == "/dev/null" || saved_.contains(normal_path(path))) return;
  if (path != "-" && !files_.is_written(path) && !is_regular_file(path)) {
    refuse_special_file(path);
    test_.note_once(fmt::format("the cookie file {} is not here, so no cookies come from it", quote(path)));
    return;
  }
  const std::string text = decode_text(files_.read(path), path);
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> places;
  std::size_t number = 0;
  for (std::string_view lines = text; !lines.empty();) {
    std::string_view line = take_line(lines);
    ++number;
    if (line.starts_with("#HttpOnly_")) take_until(line, '_');
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    const std::vector<std::string_view> cells = split(line, '\t');
    const auto expires =
        cells.size() == 6 || cells.size() == 7 ? parse_number<double>(cells[4]) : std::nullopt;
    if (!expires) fail("line {} of {} is no cookie as curl's -c saves it, between tabs", number, quote(path));
    if (*expires == 0 ? drops_session : *expires < static_cast<double>(std::time(nullptr))) continue;
    saved_cookie cookie{to_lower(cells[0].substr(cells[0].starts_with('.') ? 1 : 0)),
                        equals_ignoring_case(cells[1], "true"),
                        std::string(cells[2]),
                        equals_ignoring_case(cells[3], "true"),
                        std::string(cells[5]),
                        std::string(cells.size() == 7 ? cells[6] : "")};
    const auto [place, is_new] =
        places.try_emplace({cookie.domain, cookie.path, cookie.name}, loaded_.size());
    (is_new ? loaded_.emplace_back() : loaded_[place->second]) = std::move(cookie);
  }
}

bool curl_cookies::continues(const curl_arguments& given) {
  if (!has_cookie_engine(given)) return false;
  bool is_carried = command_has_jar_;
  bool is_current = !command_has_jar_ || is_unbroken_;
  for (const std::string& path : cookie_values(given, true)) {
    if (!saved_.contains(normal_path(path))) continue;
    is_carried = true;
    is_current = is_current && current_.contains(normal_path(path));
  }
  if (is_carried && !for_scenario_) {
    fail(
        "this request gets the cookies that an earlier one was given, which a test file cannot do; add "
        "--scenario "
        "to import it as a flow");
  }
  if (!is_current) {
    fail(
        "a scenario's user has one cookie jar, and a request between this one and the one that filled the "
        "jar does "
        "not use it; give that request the same -b");
  }
  return is_carried;
}

void curl_cookies::add_to(recorded_request& request, const curl_arguments& given, const net::url& url) {
  const bool is_carried = continues(given);
  if (!is_carried) {
    request.clears_cookies = for_scenario_;
    current_.clear();
    loaded_.clear();
  } else if (given.has("junk-session-cookies") && !command_has_jar_) {
    refuse_curl_option("junk-session-cookies");
  }
  if (!command_has_jar_) {
    for (const std::string& path : cookie_values(given, true)) load(path, given.has("junk-session-cookies"));
  }
  is_unbroken_ = has_cookie_engine(given);
  command_has_jar_ = command_has_jar_ || is_unbroken_;

  const std::string host = cookie_host(request, url);
  const std::vector<saved_cookie> due = take_due(loaded_, host, url);
  const auto is_unsent = [&](const saved_cookie& cookie) { return is_for_host(cookie, host); };
  if (request.redirects > 0 && std::ranges::any_of(loaded_, is_unsent))
    test_.note_once("a redirect does not get the cookies that the file holds for other paths");

  std::vector<std::string> pairs;
  for (const saved_cookie& cookie : due) {
    if (for_scenario_) request.cookies_given.emplace_back(cookie.name, cookie.value);
    if (!for_scenario_) pairs.push_back(cookie.name + '=' + cookie.value);
  }
  const std::vector<std::string> typed = cookie_values(given, false);
  if (!typed.empty() && wire::find_field(request.fields, "cookie") == nullptr)
    pairs.push_back(join(typed, ";"));
  const auto is_cookie = [](const auto& field) { return equals_ignoring_case(field.first, "cookie"); };
  if (!pairs.empty())
    request.fields.emplace(std::ranges::find_if(request.fields, is_cookie), "Cookie", join(pairs, "; "));
}

void curl_cookies::end_group(const curl_arguments& given) {
  // curl also reads cookies from the headers that it has saved.
  for (const std::string& path : {given.last("cookie-jar"), given.last("dump-header")}) {
    if (path.empty() || path == "-" || path.starts_with("/dev/")) continue;
    saved_.insert(normal_path(path));
    current_.insert(normal_path(path));
  }
}

}  // namespace cowrk::importers
