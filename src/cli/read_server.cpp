#include "cli/read_server.hpp"

#include "app/server_probe.hpp"
#include "app/server_under_test.hpp"
#include "cli/common_flags.hpp"
#include "cli/complete_arguments.hpp"
#include "client/route.hpp"
#include "text/strings.hpp"
#include "workloads/targets/target.hpp"

namespace cowrk::cli {
namespace {

/// Where the path starts, or the query. The URL's placeholders may keep it from being parsed.
std::size_t end_of_origin(std::string_view url) {
  return std::min(url.find_first_of("/?#", url.find("://") + 3), url.size());
}

/// A URL on this machine gets the port, and keeps its scheme and its name. Any other stays as it is.
std::string with_own_port(const std::string& url, std::uint16_t port) {
  const std::size_t path = end_of_origin(url);
  const net::url parsed = net::parse_url(url.substr(0, path));
  if (!net::is_loopback_host(parsed.server.host)) return url;
  return fmt::format("{}{}{}", url.substr(0, path - std::min(path, parsed.scoped_authority().size())),
                     net::host_port{parsed.server.host, port}.text(), url.substr(path));
}

}  // namespace

void pick_port(arguments& given, std::string_view command) {
  if (command.find(app::port_placeholder) == std::string_view::npos) return;
  given.server_port = app::free_port();
  given.server_url = fmt::format("http://127.0.0.1:{}", given.server_port);
  given.vars.set("port", std::to_string(given.server_port));
}

std::shared_ptr<app::server_under_test> read_server(const arguments& given, std::string name,
                                                    const std::string& command, duration most) {
  app::server_options options{.name = std::move(name), .command = command, .port = given.server_port};
  options.start_limit = std::min(options.start_limit, most);
  given.read("start-timeout", options.start_limit, parse_positive_duration);
  if (given.has("start-timeout")) options.unavailable_limit = options.start_limit;
  return std::make_shared<app::server_under_test>(std::move(options));
}

std::shared_ptr<app::server_under_test> read_server(const arguments& given, const app::cluster& peers) {
  given.require_for("start-timeout", given.has("server"), "--server");
  for (const std::string_view name : {"server", "watch"})
    given.require_for(name, !peers.shard(), "cowrk on its own: a rank would count only its own requests");
  if (given.has("watch")) {
    app::server_options options;
    given.each("watch", [&](const std::string& text) {
      options.watched = parse_number<pid_t>(text).value_or(0);
      if (options.watched <= 0) fail("{} is not the id of a process", quote(text));
    });
    return std::make_shared<app::server_under_test>(std::move(options));
  }
  if (!given.has("server")) return nullptr;
  if (trim(given.text("server")).empty()) fail("--server: the command is empty");
  if (given.server_port == 0 && (given.operands.empty() ? !given.has("targets") && !given.has("sweep")
                                                        : given.operands.front().starts_with('/')))
    fail("--server: put {} where the command takes its port, or give the server's whole URL",
         app::port_placeholder);
  return read_server(given, "the server", given.text("server"), duration::max());
}

void aim_at_server(arguments& given) {
  if (given.server_url.empty()) return;
  const bool was_typed = !given.typed.insert("url").second;
  if (!has_url(given)) {
    given.operands.insert(given.operands.begin(), given.server_url);
    if (end_of_origin(given.server_url) == given.server_url.size()) given.operands.front() += '/';
    return;
  }
  std::string& url = given.operands.front();
  std::string base = given.server_url;
  if (base.ends_with('/')) base.pop_back();
  if (url.starts_with('/')) {
    if (base.find('?') != std::string::npos) fail("a path cannot follow a URL that has a query");
    url.insert(0, base);
    return;
  }
  url = net::with_implied_scheme(targets::fill_origin(url, given.vars));
  if (given.server_port != 0) {
    if (!given.has("connect-to")) url = with_own_port(url, given.server_port);
  } else if (was_typed) {
    fail("--old and --new name the servers, so the URL can only be a path, like /items");
  } else {
    url = end_of_origin(base) < base.size() ? given.server_url : base + url.substr(end_of_origin(url));
  }
}

void require_aim(const arguments& given, const engine::plan& plan) {
  if (given.server_port == 0) return;
  const std::string port = std::to_string(given.server_port);
  if (plan.network.unix_socket) {
    given.require_for("unix-socket", given.text("unix-socket").find(port) != std::string::npos,
                      "{{port}} in its path, since the server's command has it");
    return;
  }
  const net::host_port hop = client::first_hop(plan, plan.url);
  if (hop.port == given.server_port && net::is_loopback_host(hop.host)) return;
  fail(
      "the load would go to {}, and not to the server that cowrk starts; give only a path, like /, or add "
      "--connect-to 127.0.0.1:{}",
      printable(hop.text()), app::port_placeholder);
}

void attach_server(app::run_options& run, std::shared_ptr<app::server_under_test> server) {
  for (const analysis::check& each : run.checks) {
    if (!server && each.figure.is_statistic() && each.figure.statistic.source->group() == "server")
      fail("--check: {} needs --server or --watch", quote(each.text));
  }
  if (server) server->leave_room_for(run.plan);
  run.server = std::move(server);
}

}  // namespace cowrk::cli
