#include "importers/curl_settings.hpp"

#include "core/errors.hpp"
#include "text/percent_encoding.hpp"
#include "wire/redirects.hpp"

namespace cowrk::importers {
namespace {

std::string switch_value(bool is_on) { return is_on ? "true" : ""; }

/// Which of these options came last; empty if none did.
std::string_view latest_of(const curl_arguments& given, std::initializer_list<std::string_view> names) {
  const auto found = std::find_if(given.all.rbegin(), given.all.rend(), [&](const curl_argument& each) {
    return equals_any_ignoring_case(each.name, names);
  });
  return found != given.all.rend() ? found->name : "";
}

bool bypasses_proxy(const curl_arguments& given, const net::url& url) {
  const std::string list = to_lower(given.last("noproxy"));
  const std::string host = to_lower(url.server.host);
  return std::ranges::any_of(split(list, ','), [&](std::string_view name) {
    if (name.find('/') != std::string_view::npos)
      refuse_curl_option("noproxy", "name hosts, and no networks");
    if (name.starts_with('.')) name.remove_prefix(1);
    return list == "*" || (!name.empty() && ('.' + host).ends_with('.' + std::string(name)));
  });
}

std::string proxy_for(const curl_arguments& given, const net::url& url) {
  std::string typed = given.last("proxy");
  if (typed.empty() || bypasses_proxy(given, url)) return {};
  if (!net::is_absolute_url(typed)) typed.insert(0, "http://");
  if (!to_lower(typed).starts_with("http://"))
    refuse_curl_option("proxy", "cowrk takes only http:// proxies");
  if (given.has("proxytunnel") && !url.secure())
    refuse_curl_option("proxytunnel", "cowrk opens a tunnel only for https://");
  net::url proxy = net::parse_url(typed);
  if (proxy.authority.find(':', proxy.authority.find(']') + 1) == std::string::npos) proxy.server.port = 1080;
  if (given.has("proxy-user")) proxy.credentials = percent_decode(given.last("proxy-user"));
  std::string login;
  if (std::string_view password = proxy.credentials; !password.empty()) {
    if (password.find(':') == std::string_view::npos) fail("-U has no password, which curl would ask for");
    append_percent_encoded(login, take_until(password, ':'));
    append_percent_encoded(login += ':', password);
    login += '@';
  }
  return "http://" + login + proxy.server.text();
}

/// Up to a colon. An IPv6 address is in brackets, which are taken off.
std::string take_host(std::string_view& rest) {
  const bool is_bracketed = rest.starts_with('[');
  const std::string_view host = is_bracketed ? take_until(rest, ']').substr(1) : "";
  const std::string_view before_colon = take_until(rest, ':');
  return std::string(is_bracketed ? host : before_colon);
}

/// Where --connect-to and --resolve lead; empty if that is where the URL does.
std::string address_for(const curl_arguments& given, const net::url& url, bool has_proxy) {
  net::host_port to = url.server;
  const auto take_match = [&](std::string_view& rest, std::string_view any) {
    const std::string host = take_host(rest);
    const std::string_view port = take_until(rest, ':');
    return (host == any || equals_ignoring_case(host, to.host)) &&
           (port.empty() || port == std::to_string(to.port));
  };
  for (const std::string& rule : given.values("connect-to")) {
    std::string_view rest = rule;
    if (!take_match(rest, "")) continue;
    const std::string host = take_host(rest);
    const std::optional<std::uint16_t> port = rest.empty() ? to.port : parse_number<std::uint16_t>(rest);
    if (!port) fail("--connect-to is written HOST:PORT:HOST:PORT");
    to = {host.empty() ? to.host : host, *port};
    break;
  }
  std::string address = to.host;
  // A proxy looks the name up by itself.
  for (const std::string& rule : has_proxy ? std::vector<std::string>() : given.values("resolve")) {
    std::string_view rest = std::string_view(rule).substr(rule.starts_with('+') ? 1 : 0);
    if (!take_match(rest, "*")) continue;
    const std::string_view first = take_until(rest, ',');
    address = first.starts_with('[') ? first.substr(1, first.size() - 2) : first;
  }
  to.host = address;
  return to == url.server ? "" : to.text();
}

void add_version(run_settings& settings, const curl_arguments& given, const net::url& url) {
  const std::string_view version =
      latest_of(given, {"http1.1", "http2", "http2-prior-knowledge", "http3", "http3-only"});
  if (version == "http2" && !url.secure()) {
    refuse_curl_option(
        "http2",
        "without TLS, curl asks for an upgrade, which cowrk cannot; take it out for HTTP/1.1, or write "
        "--http2-prior-knowledge");
  }
  settings["http2"] = switch_value(version.starts_with("http2"));
  settings["http3"] = switch_value(version.starts_with("http3"));
}

void add_tls(run_settings& settings, const curl_arguments& given, recording& test) {
  for (const std::string_view name : {"cert-type", "key-type"}) {
    if (given.has(name) && !equals_ignoring_case(given.last(name), "pem"))
      refuse_curl_option(name, "save the certificate and its key as PEM");
  }
  // On Windows, a colon may also follow a drive's letter.
  if (given.last("cert").find(':', 2) != std::string::npos)
    refuse_curl_option("cert", "it has a password; save the key without one");
  // curl verifies every certificate, unless it has -k.
  settings["insecure"] = switch_value(given.has("insecure"));
  settings["verify"] = switch_value(!given.has("insecure"));
  for (const char* const name : {"cacert", "cert", "key"}) settings[name] = given.last(name);
  settings["groups"] = given.last("curves");
  settings["no-tls-resume"] = switch_value(given.has("no-sessionid"));
  const std::string highest = given.last("tls-max");
  settings["tls-version"] = highest == "1.3" || highest == "default" ? "" : highest;
  if (given.has("tlsv1.3")) settings["tls-version"] = "1.3";
  if (given.has("capath") && !given.has("insecure"))
    test.note_once("left out --capath; if the run does not trust the server, give it --cacert FILE");
}

}  // namespace

unsigned redirects_of(const curl_arguments& given) {
  if (latest_of(given, {"location", "location-trusted", "follow"}).empty()) return 0;
  return parse_number<unsigned>(given.last("max-redirs")).value_or(wire::most_redirects);
}

run_settings connection_settings(const curl_arguments& given, const net::url& url, recording& test) {
  const std::string proxy = proxy_for(given, url);
  const bool may_use_tls = url.secure() || redirects_of(given) > 0;
  for (const curl_argument& each : given.all) {
    if (each.handling == curl_handling::refused ||
        (each.handling == curl_handling::refused_with_tls && may_use_tls) ||
        (each.handling == curl_handling::refused_with_proxy && !proxy.empty()))
      refuse_curl_option(each.name);
    if (each.handling == curl_handling::noted)
      test.note_once(fmt::format("left out --{}, which changes how curl sends, but not what", each.name));
  }
  const std::string_view family = latest_of(given, {"ipv4", "ipv6"});
  const std::string local = given.last("interface");
  if (local.find(':') == std::string::npos && local.find_first_not_of("0123456789.") != std::string::npos)
    refuse_curl_option("interface", "give the interface's IP address");
  const std::string limit = given.last("max-time");
  run_settings settings{{"proxy", proxy},
                        {"connect-to", address_for(given, url, !proxy.empty())},
                        {"unix-socket", given.last("unix-socket")},
                        {"bind", local},
                        {"ipv4", switch_value(family == "ipv4")},
                        {"ipv6", switch_value(family == "ipv6")},
                        {"timeout", parse_number<double>(limit) == 0.0 ? "" : limit}};
  if (!settings["connect-to"].empty() && redirects_of(given) > 0)
    test.note_once("connect-to applies to every connection, also after a redirect to another host");
  add_version(settings, given, url);
  if (may_use_tls) add_tls(settings, given, test);
  return settings;
}

}  // namespace cowrk::importers
