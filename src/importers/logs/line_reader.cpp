#include "importers/logs/line_reader.hpp"

#include "importers/logs/common_format.hpp"
#include "importers/logs/wrappers.hpp"
#include "importers/timestamps.hpp"
#include "net/url.hpp"
#include "text/byte_search.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk::importers::logs {
namespace {

bool is_method(std::string_view word) {
  return !word.empty() && word[0] != '-' &&
         !has_any(word, [](char c) { return (c < 'A' || c > 'Z') && c != '-'; });
}

bool is_uuid(std::string_view text) {
  return text.size() == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-';
}

/// Whether it is what a changed format often has in a header's place.
bool is_no_header(std::string_view value) { return is_address(value) || is_numeric(value) || is_uuid(value); }

/// Such as curl/8.0.
bool starts_with_product(std::string_view value) {
  const std::size_t slash = value.find('/');
  return slash > 0 && slash < value.size() - 1 && is_digit(value[slash + 1]) &&
         value.substr(0, slash).find_first_of(".:") == std::string_view::npos;
}

/// The first version of Azure's Application Gateway logs its own notes as further parameters.
std::string_view without_gateway_notes(std::string_view query) {
  const std::size_t start = std::min(query.find("X-AzureApplicationGateway-"), query.find("SERVER-ROUTED="));
  return start == std::string_view::npos ? query : query.substr(0, std::max<std::size_t>(start, 1) - 1);
}

}  // namespace

line_reader::line_reader(std::string_view layout) : has_own_layout_(!layout.empty()) {
  const auto add = [&](const format& kind, escapes style, const std::string& text) {
    patterns_.emplace_back(kind, pattern(text, style));
  };
  if (has_own_layout_) {
    add({"the format of --format"}, escapes::backslash, std::string(layout));
    return;
  }
  // Istio has put more and more between the flags and the sizes.
  for (const char* details : {"", R"( $word $word "$_")", R"( "$_")", R"( "$_" "$_")"}) {
    add({"Envoy's format", true}, escapes::none,
        R"([$start_time] "$request" $status $word)" + std::string(details) +
            R"( $number $number $number $number "$_" "$user_agent" "$_" "$authority" "$_)");
  }
  const format amazon{"the format of an AWS load balancer", true, true};
  const std::string classic =
      R"($time $word $word $word $number $number $number $status $number $number $number "$request" "$user_agent" )";
  add(amazon, escapes::backslash,
      "$word " + classic + R"($word $word $word "$_" "$_" "$_" $number $start_time $_)");
  add(amazon, escapes::backslash, "$word " + classic + "$_");
  add(amazon, escapes::backslash, classic + "$_");
  add({"HAProxy's format", true, true}, escapes::number_sign,
      R"($word [$time] $word $proxy_upstream_name/$word $number $status $number $word $word $word $number $number $_"$request"$_)");
}

line_kind line_reader::read(std::string_view line) {
  lack_ = {};
  return read_within(line, most_wrappers);
}

line_kind line_reader::read_within(std::string_view line, std::size_t wrappers) {
  request_.other_name = {};
  if (line.empty() || line.starts_with('#')) {
    if (line.starts_with("#Fields:")) w3c_.set_columns(line.substr(8));
    return line_kind::heading;
  }
  if (const line_kind kind = read_text(line); kind != line_kind::unknown) return kind;
  if (json_.read(line, entry_)) return read_json(wrappers);
  // Caddy's console format has the time in front, and the rest in JSON.
  if (const std::size_t object = line.find("\t{"); object < line.size() &&
                                                   line.find("\thttp.log.access") < object &&
                                                   json_.read(line.substr(object + 1), entry_)) {
    entry_.set(field::time, line.substr(0, line.find('\t')));
    return take_request({"Caddy's console format"});
  }
  const std::optional<std::string_view> inner = wrappers > 0 ? unwrapped(line) : std::nullopt;
  const line_kind kind = inner ? read_within(*inner, wrappers - 1) : line_kind::unknown;
  return kind == line_kind::unknown && is_server_message(line) ? line_kind::message : kind;
}

line_kind line_reader::read_text(std::string_view line) {
  if (!has_own_layout_) {
    if (line.starts_with('{')) return line_kind::unknown;
    if (read_common_format(line, entry_, request_.other_name))
      return take_request({"the common or the combined format", true});
    if (w3c_.read(line, entry_)) return take_request({"the W3C's extended format", false, true});
  }
  for (const auto& [kind, layout] : patterns_) {
    if (layout.read(line, entry_)) return take_request(kind);
  }
  return line_kind::unknown;
}

line_kind line_reader::read_json(std::size_t wrappers) {
  const std::string_view logger = entry_[field::logger];
  // Caddy repeats a request in each message about it, and also logs the calls of its own API.
  if ((logger.starts_with("http.") && !logger.starts_with("http.log.access")) || logger == "admin.api")
    return line_kind::message;
  if (entry_.has(field::parent_request) ||
      !equals_any_ignoring_case(entry_[field::from_client], {"", "true", "eyeball"}))
    return line_kind::no_request;
  if (entry_.has(field::request) || entry_.has(field::method) || entry_.has(field::target))
    return has_own_layout_ ? line_kind::unknown : take_request({"JSON", false, !entry_.has(field::request)});

  // A connection that sent no request has only a status.
  line_kind kind = line_kind::unknown;
  if (entry_.has(field::level)) kind = line_kind::message;
  if (entry_.has(field::status) && !entry_.has(field::path)) kind = line_kind::no_request;
  if (entry_.has(field::path)) lack_ = "a method";
  if (!entry_.has(field::wrapped) || wrappers == 0) return kind;
  const std::string_view line = wrapped_lines_.at(wrappers - 1) = trim(entry_[field::wrapped]);
  const line_kind inner = read_within(line, wrappers - 1);
  return inner == line_kind::unknown && !mentions_request(line) ? kind : inner;
}

line_kind line_reader::take_request(const format& from) {
  std::optional<double> time = parse_log_time(entry_[field::time]);
  if (!time && entry_.has(field::date))
    time = parse_log_time(trim(std::string(entry_[field::date]).append(" ").append(entry_[field::time])));
  if (!time) {
    lack_ = "a time in a known form";
    return line_kind::unknown;
  }
  if (!entry_.has(field::request) && entry_.has(field::method) && !entry_.has(field::target) &&
      !entry_.has(field::path) && is_method(entry_[field::method]) && entry_[field::method] != "CONNECT") {
    lack_ = "a path";
    return line_kind::unknown;
  }
  request_.format = from.name;
  request_.time = *time;
  request_.status = parse_number<std::uint16_t>(entry_[field::status]).value_or(0);
  request_.upstream = entry_[field::upstream];
  if (!take_target(from)) return line_kind::no_request;
  take_headers(from);
  return line_kind::request;
}

bool line_reader::take_target(const format& from) {
  std::string_view target = entry_[field::request];
  std::string_view query;
  if (const std::size_t version = target.rfind(" HTTP/"); version != std::string_view::npos) {
    target = target.substr(0, version);
    request_.method = take_until(target, ' ');
  } else {
    request_.method = entry_[field::method];
    if (entry_.has(field::target) || entry_.has(field::path))
      target = entry_[entry_.has(field::target) ? field::target : field::path];
    if (!entry_.has(field::target) && target.find('?') == std::string_view::npos)
      query = without_gateway_notes(entry_[field::query]);
  }

  const std::string_view loose_host = entry_[field::host_or_client];
  std::string_view host =
      entry_.has(field::host) || is_address(loose_host) ? entry_[field::host] : loose_host;
  // A server's own name may stand for many hosts.
  if (host.empty()) host = entry_[field::server];
  // Only the name of a whole URL's host is kept, so that nothing is ever sent there.
  const bool is_url = net::is_absolute_url(target);
  if (is_url) {
    target.remove_prefix(target.find("://") + 3);
    host = target.substr(0, first_of(target, "/?"));
    target.remove_prefix(host.size());
  }
  if (!is_method(request_.method) || (!is_url && !target.starts_with('/'))) return false;
  request_.is_for_a_proxy = is_url && !from.has_whole_urls;
  take_host(host.substr(host.rfind('@') + 1));

  request_.target.assign(target.starts_with('/') ? "" : "/").append(target);
  if (!query.empty()) request_.target.append(query.starts_with('?') ? "" : "?").append(query);
  if (!is_escaped_target(request_.target)) request_.target = escape_target(request_.target);
  return true;
}

void line_reader::take_host(std::string_view host) {
  request_.has_misplaced_value = !host.empty() && (!is_authority(host) || is_uuid(host));
  request_.host = plain_host(request_.has_misplaced_value ? std::string_view() : host);
}

void line_reader::take_headers(const format& from) {
  const auto checked = [&](field which, auto is_misplaced) {
    const std::string_view value = trim(entry_[which]);
    const bool is_left_out =
        from.is_by_place && !value.empty() && (is_no_header(value) || is_misplaced(value));
    request_.has_misplaced_value = request_.has_misplaced_value || is_left_out;
    return is_left_out || !is_field_value(value) ? std::string_view() : value;
  };
  request_.referer = checked(
      field::referer, [](std::string_view value) { return starts_with_product(value) || is_domain(value); });
  request_.agent = checked(
      field::agent, [](std::string_view value) { return net::is_absolute_url(value) || is_domain(value); });
}

}  // namespace cowrk::importers::logs
