#include "importers/access_log.hpp"

// The common and combined log formats of nginx and Apache.

#include <cmath>

#include "core/errors.hpp"
#include "importers/timestamps.hpp"
#include "net/url.hpp"
#include "text/decoding.hpp"
#include "text/percent_encoding.hpp"

namespace cowrk::importers {
namespace {

/// The next text in quotes, without the server's escapes.
std::optional<std::string> take_quoted(std::string_view& line) {
  take_until(line, '"');
  std::string text;
  while (!line.empty()) {
    const std::size_t stop = std::min(line.find('"'), line.find('\\'));
    if (stop == std::string_view::npos) break;
    text += line.substr(0, stop);
    const bool ends = line[stop] == '"';
    line.remove_prefix(stop + 1);
    if (ends) return text;
    const std::string_view escape = line.substr(0, line.starts_with('x') ? 3 : 1);
    const std::size_t named =
        escape.size() == 1 ? std::string_view("bnrtv").find(escape) : std::string_view::npos;
    if (escape.size() == 3) {
      text += percent_decode('%' + std::string(escape.substr(1)));
    } else {
      text += named != std::string_view::npos ? std::string_view("\b\n\r\t\v").substr(named, 1) : escape;
    }
    line.remove_prefix(escape.size());
  }
  return std::nullopt;
}

class line_reader {
 public:
  std::optional<recorded_request> read(std::string_view line) {
    const std::size_t close = line.find("] \"");
    const std::size_t open = line.rfind('[', close);
    if (close == std::string_view::npos || open == std::string_view::npos) return std::nullopt;
    if (const std::string_view time = line.substr(open + 1, close - open - 1); time != last_time_) {
      last_seconds_ = parse_log_time(time);
      if (!last_seconds_) last_seconds_ = parse_iso_time(time);
      last_time_ = time;
    }
    line.remove_prefix(close);
    const std::string request_line = take_quoted(line).value_or("");
    std::string_view rest = request_line;
    const std::string_view method = take_until(rest, ' ');
    const std::size_t version = rest.rfind(" HTTP/");
    // A whole URL is how scanners look for open proxies, and must not send us to a stranger.
    const bool is_capitals =
        std::all_of(method.begin(), method.end(), [](char c) { return (c >= 'A' && c <= 'Z') || c == '-'; });
    if (!last_seconds_ || method.empty() || method[0] == '-' || !is_capitals || !rest.starts_with('/') ||
        version == std::string_view::npos)
      return std::nullopt;

    recorded_request request{std::string(method), escape_target(rest.substr(0, version))};
    request.at = last_seconds_;
    request.status = parse_number<unsigned>(trim(line).substr(0, 3)).value_or(0);
    for (const char* name : {"Referer", "User-Agent"}) {
      std::string value = take_quoted(line).value_or("-");
      if (value != "-" && !value.empty() && is_field_value(value))
        request.fields.emplace_back(name, std::move(value));
    }
    return request;
  }

 private:
  std::string_view last_time_;
  std::optional<double> last_seconds_;
};

/// A server logs a request when it ends, and only to the second.
std::vector<recorded_request> spread_in_time(std::vector<recorded_request> logged) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(logged.size());
  for (const recorded_request& request : logged) order.emplace_back(request.at.value_or(0), order.size());
  std::sort(order.begin(), order.end());
  const bool has_fractions = std::any_of(
      order.begin(), order.end(), [](const auto& each) { return each.first != std::floor(each.first); });
  std::vector<recorded_request> requests;
  requests.reserve(logged.size());
  for (auto first = order.begin(); first != order.end();) {
    const auto last = std::upper_bound(first, order.end(), std::pair(first->first, SIZE_MAX));
    for (auto each = first; each != last; ++each) {
      const double share =
          has_fractions ? 0 : static_cast<double>(each - first) / static_cast<double>(last - first);
      requests.emplace_back(std::move(logged[each->second])).at = each->first - order.front().first + share;
    }
    first = last;
  }
  return requests;
}

}  // namespace

recording read_access_log(std::string_view text, std::string_view name) {
  recording test;
  line_reader reader;
  std::size_t skipped = 0;
  std::size_t first_skipped = 0;
  std::size_t without_body = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim_cell(take_line(text));
    if (line.empty()) continue;
    std::optional<recorded_request> request = reader.read(line);
    if (!request && skipped++ == 0) first_skipped = number;
    if (!request) continue;
    without_body += equals_any_ignoring_case(request->method, {"POST", "PUT", "PATCH"}) ? 1 : 0;
    test.requests.push_back(std::move(*request));
  }
  if (test.requests.empty())
    fail("{}: no line of it is a request in the common or the combined log format", name);
  test.requests = spread_in_time(std::move(test.requests));
  if (skipped > 0) {
    test.notes.push_back(fmt::format("{}: skipped {} line{} that {} no request for a path, first line {}",
                                     name, skipped, skipped == 1 ? "" : "s", skipped == 1 ? "is" : "are",
                                     first_skipped));
  }
  if (without_body > 0)
    test.notes.push_back(fmt::format(
        "a log holds no bodies, so {} of the requests will be sent with an empty one", without_body));
  return test;
}

}  // namespace cowrk::importers
