#include "importers/har_request.hpp"

#include <array>
#include <set>

#include "core/errors.hpp"
#include "net/url.hpp"
#include "text/percent_encoding.hpp"
#include "workloads/targets/multipart.hpp"

namespace cowrk::importers {
namespace {

/// `encode` gets each name and value. Without `keeps_sign`, a name that has no value gets no "=".
template <class Encode>
std::string joined_pairs(const wire::field_list& pairs, bool keeps_sign, Encode encode) {
  std::vector<std::string> all;
  for (const auto& [name, value] : pairs)
    all.push_back(encode(name) + (keeps_sign || !value.empty() ? "=" : "") + encode(value));
  return join(all, "&");
}

std::string raw_pairs(const wire::field_list& pairs, bool keeps_sign = true) {
  return joined_pairs(pairs, keeps_sign, [](const std::string& text) { return text; });
}

/// Clients differ in how they write a space, and in the signs that they leave as they are.
struct form_style {
  std::string_view space;
  std::string_view kept;
};

/// Those of browsers, RFC 3986, Python and Go, and JavaScript's encodeURIComponent.
constexpr std::array<form_style, 4> form_styles{{{"+", "*"}, {"%20", "~"}, {"+", "~"}, {"%20", "~!*'()"}}};

std::string encoded_pairs(const wire::field_list& pairs, const form_style& style) {
  return joined_pairs(pairs, true, [&](const std::string& text) {
    std::string encoded;
    for (const char c : text) {
      if (style.kept.find(c) != std::string_view::npos) {
        encoded += c;
      } else if (c == ' ' || c == '~') {
        encoded += c == ' ' ? style.space : "%7E";
      } else {
        append_percent_encoded(encoded, {&c, 1});
      }
    }
    return encoded;
  });
}

/// What the text itself shows: a sign that cannot be sent bare has been decoded.
har_parameters form_of(const wire::field_list& pairs, const har_recorder& recorder) {
  bool may_be_encoded = false;
  for (const auto& [name, value] : pairs) {
    const std::string text = fmt::format("{}={}", name, value);
    if (escape_target(text) != text || text.find('&') != std::string::npos) return har_parameters::decoded;
    may_be_encoded = may_be_encoded || percent_decode(text) != text || text.find('+') != std::string::npos;
  }
  return may_be_encoded ? recorder.parameters : har_parameters::decoded;
}

/// Only a plain name is sure to look the same in both.
bool shares_no_name(std::string_view query, const wire::field_list& pairs) {
  std::set<std::string> names;
  for (std::string_view pair : split(query, '&')) names.insert(percent_decode(take_until(pair, '=')));
  return std::ranges::all_of(pairs, [&](const auto& pair) {
    return wire::is_token(pair.first) && pair.first.find_first_of("%&+") == std::string::npos &&
           !names.contains(pair.first);
  });
}

std::string url_of(har_value sent, const har_recorder& recorder) {
  const std::string recorded = sent["url"].text();
  const net::url url = net::parse_url(escape_target(recorded));
  std::string whole =
      escape_target(recorded.substr(0, recorded.find_first_of("/?#", recorded.find("://") + 3)));
  // HTTP/2 shows the target as it was sent.
  if (const std::string path = sent["headers"].value_named(":path"); path.starts_with('/'))
    return whole + escape_target(path);

  const wire::field_list pairs = sent["queryString"].pairs();
  const std::size_t sign = recorded.find('?');
  const std::string query = sign != std::string::npos ? recorded.substr(sign + 1) : "";
  if (raw_pairs(pairs, false).empty() || (sign != std::string::npos && sign > recorded.find('#')))
    return whole + url.target;
  const std::string_view path = std::string_view(url.target).substr(0, url.target.find('?'));
  const auto splits = [](const auto& pair) {
    return (pair.first + pair.second).find_first_of("&#") != std::string::npos;
  };
  // An API client may keep the query, or a part of it, apart from the URL. A proxy may decode it in the URL
  // too.
  if (query.empty() || (std::ranges::any_of(pairs, splits) && query == raw_pairs(pairs)))
    return whole.append(path) + '?' + join_parameters(pairs, recorder, std::nullopt);
  if (!recorder.is_browser && shares_no_name(query, pairs))
    return whole + url.target + '&' + join_parameters(pairs, recorder, std::nullopt);
  return whole + url.target;
}

void read_headers(har_value sent, recorded_request& request) {
  std::vector<std::string> cookies;
  bool is_multipart = false;
  for (const auto& [name, values] : sent["headers"].pairs()) {
    // HTTP/2's pseudo-headers, and those of one connection or for a proxy, are not for the next server.
    if (name.starts_with(':') ||
        equals_any_ignoring_case(name, {"connection", "keep-alive", "transfer-encoding", "te", "upgrade",
                                        "http2-settings", "proxy-connection", "proxy-authorization"}))
      continue;
    // Firefox lists the headers of a form's parts after the request's own.
    if (is_multipart && equals_any_ignoring_case(name, {"content-disposition", "content-type"})) continue;
    if (equals_ignoring_case(name, "content-type")) is_multipart = targets::is_multipart(values);
    if (values.find(lost_bytes) != std::string::npos)
      fail("the recorder has damaged its header {}", quote(name));
    // Chrome writes a repeated header as lines.
    for (const std::string_view value : split(trim(values), '\n')) {
      if (equals_ignoring_case(name, "cookie")) {
        cookies.emplace_back(value);
      } else {
        request.fields.emplace_back(name, value);
      }
    }
  }
  if (cookies.empty()) {
    for (const auto& [name, value] : sent["cookies"].pairs())
      cookies.push_back(fmt::format("{}={}", name, value));
  }
  if (!cookies.empty()) request.fields.emplace_back("Cookie", join(cookies, "; "));
}

}  // namespace

std::vector<har_value> har_value::items() const {
  std::vector<har_value> all;
  for (const json_document::position item :
       at ? document->items(*at) : std::vector<json_document::position>())
    all.push_back({document, item});
  // An API client also lists what its user has switched off.
  std::erase_if(all, [](const har_value& item) { return item["disabled"].text() == "true"; });
  return all;
}

wire::field_list har_value::pairs() const {
  wire::field_list all;
  for (const har_value& item : items()) all.emplace_back(item["name"].text(), item["value"].text());
  return all;
}

std::string har_value::value_named(std::string_view name) const {
  for (const har_value& item : items()) {
    if (equals_ignoring_case(item["name"].text(), name)) return item["value"].text();
  }
  return {};
}

har_recorder::har_recorder(har_value log) {
  const std::string name = log["creator"]["name"].text();
  const auto is = [&](std::string_view part) { return contains_ignoring_case(name, part); };
  is_firefox = is("firefox");
  // Chrome calls itself WebInspector, and Safari, WebKit Web Inspector.
  is_browser = is_firefox || is("inspector");
  if (is("webinspector")) parameters = har_parameters::as_sent;
  if (is_firefox || is("mitmproxy") || is("charles") || is("insomnia")) parameters = har_parameters::decoded;
}

std::string join_parameters(const wire::field_list& pairs, const har_recorder& recorder,
                            std::optional<std::size_t> size) {
  const std::string raw = raw_pairs(pairs);
  if (raw.find(lost_bytes) != std::string::npos) fail("the recorder has damaged its parameters");
  if (size) {
    for (const form_style& style : form_styles) {
      std::string encoded = encoded_pairs(pairs, style);
      if (recorder.parameters != har_parameters::as_sent && encoded.size() == size) return encoded;
    }
    // A proxy takes any body of a form's type apart, so JSON may have become a name without a value.
    for (std::string candidate : {raw, raw_pairs(pairs, false)}) {
      // A space has the size of the plus that it was decoded from.
      const bool is_form = candidate.find_first_of("{[<") != 0 && candidate.find('=') != std::string::npos;
      if (is_form && recorder.parameters != har_parameters::as_sent &&
          candidate.find('+') == std::string::npos)
        std::ranges::replace(candidate, ' ', '+');
      if (candidate.size() == size) return candidate;
    }
    fail("its parameters do not make up the {} bytes that were sent", *size);
  }
  const har_parameters form = form_of(pairs, recorder);
  if (form == har_parameters::unknown)
    fail("the file does not show whether its parameters, which hold a % or a +, have been decoded");
  return form == har_parameters::as_sent ? raw : encoded_pairs(pairs, form_styles.front());
}

recorded_request read_har_head(har_value entry, const har_recorder& recorder) {
  const har_value sent = entry["request"];
  if (sent["url"].text().find(lost_bytes) != std::string::npos) fail("the recorder has damaged its URL");
  recorded_request request{sent["method"].text(), url_of(sent, recorder)};
  read_headers(sent, request);
  request.status = parse_number<unsigned>(entry["response"]["status"].text()).value_or(0);
  request.took_s = std::max(parse_number<double>(entry["time"].text()).value_or(0), 0.0) / 1000;
  for (const auto& [name, lines] : entry["response"]["headers"].pairs()) {
    if (!equals_ignoring_case(name, "set-cookie")) continue;
    for (std::string_view cookie : split(lines, '\n'))
      request.cookies_set.emplace_back(trim(take_until(cookie, '=')));
  }
  return request;
}

}  // namespace cowrk::importers
