#include "importers/curl_urls.hpp"

#include <filesystem>

#include "core/errors.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {
namespace {

using pattern_items = std::vector<std::string>;

constexpr std::uint64_t most_patterned_urls = 10'000;
/// No number of 64 bits has more.
constexpr std::size_t longest_range_number = 20;

void require_few_urls(std::uint64_t count) {
  if (count > most_patterned_urls) {
    fail(
        "the ranges and lists make more than {} URLs; import one of them, and put {{{{seq}}}} or "
        "{{{{rand:1:N}}}} into the test file",
        most_patterned_urls);
  }
}

/// `rest` follows the opening brace. Empty if the list is malformed.
pattern_items take_list(std::string_view& rest) {
  if (rest.starts_with('}')) return {};
  pattern_items items(1);
  for (std::size_t at = 0; at < rest.size(); ++at) {
    const char c = rest[at];
    if (c == '{' || c == '[' || c == ']') break;
    if (c == '}') {
      rest.remove_prefix(at + 1);
      return items;
    }
    if (c == ',') {
      items.emplace_back();
    } else {
      items.back() += c == '\\' && at + 1 < rest.size() ? rest[++at] : c;
    }
  }
  return {};
}

/// What stands between the brackets, such as "001-100:10" or "a-z". Empty if the range is malformed.
pattern_items items_of_range(std::string_view range) {
  const bool has_step = range.find(':') != std::string_view::npos;
  std::string_view to = take_until(range, ':');
  const std::string_view from = take_until(to, '-');
  const bool has_letters =
      from.size() == 1 && to.size() == 1 && is_alphanumeric(from[0]) && !is_digit(from[0]);
  const auto value_of = [&](std::string_view end) {
    return has_letters ? std::optional<std::uint64_t>(static_cast<unsigned char>(end[0]))
                       : parse_number<std::uint64_t>(end);
  };
  const std::optional<std::uint64_t> first = value_of(from);
  const std::optional<std::uint64_t> last = value_of(to);
  const std::uint64_t step = has_step ? parse_number<std::uint64_t>(range).value_or(0) : 1;
  if (!first || !last || *first > *last || step == 0 || from.size() > longest_range_number ||
      (has_letters && *last - *first > 25))
    return {};
  const std::uint64_t steps = (*last - *first) / step;
  require_few_urls(steps);
  pattern_items items;
  for (std::uint64_t i = 0; i <= steps; ++i) {
    const std::uint64_t value = *first + i * step;
    items.push_back(has_letters ? std::string(1, static_cast<char>(value))
                                : fmt::format("{:0{}}", value, from.starts_with('0') ? from.size() : 1));
  }
  return items;
}

/// The next range or list, or else what stands for itself.
pattern_items take_pattern(std::string_view& rest) {
  const char c = rest.front();
  rest.remove_prefix(1);
  if (c == '{') return take_list(rest);
  if (c == '}' || c == ']' || (c == '[' && rest.find(']') == std::string_view::npos)) return {};
  if (c == '[') {
    const std::string_view inside = take_until(rest, ']');
    const bool is_address = std::count(inside.begin(), inside.end(), ':') > 1;
    return inside.empty() || is_address ? pattern_items{fmt::format("[{}]", inside)} : items_of_range(inside);
  }
  const bool escapes = c == '\\' && rest.find_first_of("[]{}") == 0;
  const std::string_view plain = rest.substr(0, rest.find_first_of("[]{}\\", escapes ? 1 : 0));
  rest.remove_prefix(plain.size());
  return {std::string(escapes ? 0 : 1, c).append(plain)};
}

std::string implied_scheme(const curl_arguments& given, std::string_view typed) {
  if (given.has("proto-default")) return given.last("proto-default");
  // curl takes a host such as ftp.example for that protocol's.
  const std::string_view label = take_until(typed, '.');
  return equals_any_ignoring_case(label, {"ftp", "dict", "ldap", "imap", "smtp", "pop3"}) ? std::string(label)
                                                                                          : "http";
}

}  // namespace

void require_small_expansion(std::uint64_t urls, std::uint64_t bytes) {
  require_few_urls(urls);
  constexpr std::uint64_t most_bytes = std::uint64_t{256} << 20U;
  if (bytes > most_bytes) fail("these URLs and their bodies make too large a test; import fewer of them");
}

std::optional<std::vector<std::string>> expand_patterns(std::string_view text) {
  std::vector<pattern_items> patterns;
  std::uint64_t count = 1;
  for (std::string_view rest = text; !rest.empty();) {
    patterns.push_back(take_pattern(rest));
    if (patterns.back().empty()) return std::nullopt;
    require_few_urls(count *= patterns.back().size());
  }
  if (count > 1) require_small_expansion(count, count * text.size());
  std::vector<std::string> all(1);
  for (const pattern_items& items : patterns) {
    std::vector<std::string> longer;
    for (std::string& start : all) {
      for (std::size_t i = 0; i + 1 < items.size(); ++i) longer.push_back(start + items[i]);
      longer.push_back(std::move(start += items.back()));
    }
    all = std::move(longer);
  }
  return all;
}

net::url curl_url(const curl_arguments& given, std::string_view typed, std::string_view query,
                  const std::string& upload) {
  std::string whole(typed.substr(0, typed.find('#')));
  if (!net::is_absolute_url(whole)) whole.insert(0, implied_scheme(given, typed) + "://");
  if (!to_lower(whole).starts_with("http")) fail("only http:// and https:// URLs can be imported");
  if (!query.empty() && whole.find('?') == std::string::npos) whole += '?';
  if (!query.empty() && !whole.ends_with('?') && !whole.ends_with('&')) whole += '&';
  net::url url = net::parse_url(whole.append(query));
  if (!given.has("path-as-is")) url.target = net::resolve_reference(url, whole).target;

  const std::size_t path_size = std::min(url.target.find('?'), url.target.size());
  if (!upload.empty() && upload != "-" && url.target[path_size - 1] == '/') {
    std::string name;
    append_percent_encoded(name, std::filesystem::path(upload).filename().string());
    url.target.insert(path_size, name);
  }
  if (given.has("request-target")) {
    url.target = given.last("request-target");
    if (!url.target.starts_with('/') || url.target.find('#') != std::string::npos ||
        url.target != escape_target(url.target))
      refuse_curl_option("request-target", "a test can send only a path and a query");
  }
  return url;
}

}  // namespace cowrk::importers
