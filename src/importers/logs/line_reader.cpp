#include "importers/logs/line_reader.hpp"

#include <utility>

#include "importers/logs/common_format.hpp"
#include "importers/logs/wrappers.hpp"
#include "importers/timestamps.hpp"
#include "net/url.hpp"
#include "text/byte_search.hpp"
#include "text/digits.hpp"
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

/// Whether a path shows that the server has removed its escapes, as nginx does in $uri.
bool is_decoded(std::string_view path) {
  if (path.find('%') == std::string_view::npos) return false;
  for (std::size_t at = 0; (at = path.find('%', at)) != std::string_view::npos; ++at) {
    if (!byte_behind(path.substr(at), "%")) return true;
  }
  return first_of(path, " #") < path.size();
}

void escape_each(char sign, std::string& text, std::size_t end) {
  std::string escaped;
  for (const char c : std::string_view(text).substr(0, end)) {
    if (c == sign) {
      append_percent_encoded(escaped, {&c, 1});
    } else {
      escaped += c;
    }
  }
  text.replace(0, end, escaped);
}

/// The first name among the request's headers, as in {shop.example|curl/8.0} {text/html}.
std::string_view captured_host(std::string_view captured) {
  if (!captured.starts_with('{')) return {};
  for (captured = take_until(captured, '}').substr(1); !captured.empty();) {
    if (const std::string_view value = take_until(captured, '|'); is_domain(value)) return value;
  }
  return {};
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
      R"($word [$time] $word $proxy_upstream_name/$word $number $status $number $word $word $word $number $number $captured_request_headers"$request"$_)");
}

line_kind line_reader::read(std::string_view line) {
  lack_ = {};
  is_half_read_ = false;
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
  std::string_view moment = entry_[field::time];
  // Apache's %t brings its brackets along.
  if (moment.starts_with('[') && moment.ends_with(']')) moment = moment.substr(1, moment.size() - 2);
  std::optional<double> time = parse_log_time(moment);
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
  // The connection went on in another protocol, which a plain request does not stand for.
  if (request_.status == 101) return line_kind::no_request;
  request_.upstream = entry_[field::upstream];
  const line_kind kind = take_target(from);
  if (kind != line_kind::request) return kind;
  take_headers(from);
  request_.has_loose_parameters =
      entry_.has(field::parameters) && request_.target.find('?') == std::string::npos;
  const bool is_message = entry_.has(field::wrapped) || entry_.has(field::message);
  request_.id = is_message ? entry_[field::request_id] : std::string_view();
  request_.is_remark = is_message && !is_numeric(entry_[field::status]);
  return kind;
}

line_kind line_reader::half_read(std::string_view lack) {
  lack_ = lack;
  is_half_read_ = true;
  return line_kind::unknown;
}

std::pair<std::string_view, std::string_view> line_reader::take_method() {
  std::string_view request = entry_[field::request];
  const std::size_t version = request.rfind(" HTTP/");
  const std::size_t space = request.find(' ');
  if (version != std::string_view::npos ||
      (space != std::string_view::npos && !usual_method(request.substr(0, space)).empty())) {
    request = request.substr(0, version);
    request_.method = take_until(request, ' ');
    return {request, {}};
  }
  request_.method = entry_[field::method];
  if (entry_.has(field::target)) return {entry_[field::target], {}};
  // The path may be a rewritten one, unless it only adds the query to the request.
  std::string_view path =
      entry_[entry_[field::original_path].starts_with('/') ? field::original_path : field::path];
  const bool is_target = request.starts_with('/') || net::is_absolute_url(request);
  if (path.empty() || (is_target && request != path.substr(0, path.find('?')))) path = request;
  if (path.find('?') != std::string_view::npos) return {path, {}};
  std::string_view other = entry_[field::possible_query];
  if (other.starts_with(path)) other.remove_prefix(path.size());
  if (!entry_.has(field::query) && other.starts_with('?')) return {path, other};
  return {path, without_gateway_notes(entry_[field::query])};
}

line_kind line_reader::take_target(const format& from) {
  auto [target, query] = take_method();
  const std::string_view loose_host = entry_[field::host_or_client];
  std::string_view host =
      entry_.has(field::host) || is_address(loose_host) ? entry_[field::host] : loose_host;
  // A server's own name may stand for many hosts.
  if (host.empty()) host = entry_[field::server];
  if (host.empty()) host = captured_host(entry_[field::captured]);
  // Only the name of a whole URL's host is kept, so that nothing is ever sent there.
  const bool is_url = net::is_absolute_url(target);
  if (is_url) {
    target.remove_prefix(target.find("://") + 3);
    host = target.substr(0, first_of(target, "/?"));
    target.remove_prefix(host.size());
  }
  // What the server did not understand either is a scanner's, and no sign of a format that is not known.
  const bool was_understood = request_.status != 400 && request_.status != 501;
  const bool has_path = is_url || target.starts_with('/');
  if (!has_path || !is_method(request_.method)) {
    if (!was_understood || target == "*") return line_kind::no_request;
    if (has_path && request_.method.empty()) return half_read("a method");
    request_.method = usual_method(request_.method);
    if (request_.method.empty()) return line_kind::no_request;
    if (!has_path) return half_read("a path that starts with a slash");
  }
  if (!from.is_by_place && (query.starts_with('{') || query.starts_with('[')))
    return half_read("a query of plain names and values");
  request_.is_for_a_proxy = is_url && !from.has_whole_urls;
  take_host(host.substr(host.rfind('@') + 1));

  request_.target.assign(target.starts_with('/') ? "" : "/").append(target);
  if (was_understood && !entry_.has(field::request) && is_decoded(target.substr(0, target.find('?'))))
    escape_each('%', request_.target, request_.target.find('?'));
  if (!query.empty()) request_.target.append(query.starts_with('?') ? "" : "?").append(query);
  // A number sign would start a fragment, which is never sent.
  if (has_any(request_.target, [](unsigned char c) { return c <= ' ' || c > '~' || c == '#'; })) {
    escape_each('#', request_.target, std::string::npos);
    request_.target = escape_target(request_.target);
  }
  return line_kind::request;
}

void line_reader::take_host(std::string_view host) {
  request_.has_misplaced_value = !host.empty() && (!is_authority(host) || is_uuid(host));
  if (request_.has_misplaced_value && is_wildcard(host)) {
    request_.has_misplaced_value = false;
    request_.upstream = std::exchange(host, {});
  }
  request_.host = plain_host(request_.has_misplaced_value ? std::string_view() : host);
}

void line_reader::take_headers(const format& from) {
  request_.has_odd_bytes = false;
  const auto checked = [&](field which, auto is_misplaced) {
    const std::string_view value = trim(entry_[which]);
    const bool is_left_out =
        from.is_by_place && !value.empty() && (is_no_header(value) || is_misplaced(value));
    request_.has_misplaced_value = request_.has_misplaced_value || is_left_out;
    const bool is_odd = has_any(value, [](unsigned char c) { return c < ' ' || c > '~'; }) &&
                        (!is_field_value(value) || valid_utf8(value) != value);
    request_.has_odd_bytes = request_.has_odd_bytes || is_odd;
    return is_left_out || is_odd ? std::string_view() : value;
  };
  request_.referer = checked(
      field::referer, [](std::string_view value) { return starts_with_product(value) || is_domain(value); });
  request_.agent = checked(field::agent, [](std::string_view value) { return net::is_absolute_url(value); });
  // Some monitors go by their domain, but so does a host in the wrong place.
  request_.is_agent_a_domain = from.is_by_place && is_domain(request_.agent);
}

}  // namespace cowrk::importers::logs
