#include <ctime>

#include "client/websocket_requests.hpp"
#include "core/errors.hpp"
#include "core/in_use.hpp"
#include "wire/content_decoder.hpp"
#include "wire/redirects.hpp"
#include "wire/request_writer.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk::detail {
namespace {

bool is_redirect(int status) { return wire::is_redirect(static_cast<unsigned>(status)); }

using wire::is_bound_to_origin;

scenarios::cookie_site site_of(const net::url& server, std::string_view host, std::string_view target) {
  return {host, target.substr(0, target.find('?')), server.secure()};
}

}  // namespace

std::string_view host_name_in(std::string_view authority) {
  return authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                    : authority.substr(0, authority.find(':'));
}

side_client::side_client(user_state& user, bool shares_connection)
    : connection(user.thread.worker.context(), user.thread.worker.routes()),
      http(user,
           shares_connection || user.thread.worker.plan().multiplexes() ? user.connection : connection) {}

http_client::http_client(user_state& user, client::connection& connection)
    : user_(user), connection_(connection), tracker_(user.thread.worker.context()) {
  tracker_.sinks = this;
  tracker_.abort_on_timeout = true;
  tracker_.retries_connect = false;
}

std::string http_client::origin_of(const http::request& request, const net::url& home) {
  if (request.target_.starts_with('/') || request.target_ == "*") return {};
  const std::string origin = net::parse_url(request.target_).origin();
  return origin == home.origin() ? "" : origin;
}

http::response http_client::response_with(std::string body) {
  http::response made;
  made.body_ = std::move(body);
  return made;
}

http_client::destination http_client::locate(const http::request& request,
                                             std::unique_ptr<net::url>& elsewhere, bool is_websocket) const {
  const net::url& home = user_.thread.worker.plan().url;
  destination to{&home, request.target_, true};
  if (!request.target_.starts_with('/') && request.target_ != "*") {
    elsewhere = std::make_unique<net::url>(net::parse_url(request.target_));
    // A WebSocket is of the same origin as the HTTP server that it upgrades from.
    if (is_websocket && !elsewhere->is_raw())
      elsewhere->scheme =
          fmt::format("{}{}", home.is_websocket() ? "ws" : "http", elsewhere->secure() ? "s" : "");
    to = {elsewhere.get(), elsewhere->target, elsewhere->origin() == home.origin()};
  }
  if (is_websocket && to.server->is_raw())
    fail("a WebSocket needs a ws:// or wss:// URL, not {}://", to.server->scheme);
  if (!is_websocket && !to.server->is_http())
    fail("an HTTP request needs an http:// or https:// URL, not {}://", to.server->scheme);
  return to;
}

task<result<std::size_t>> http_client::find_route(metrics::step_index step, const net::url& server) {
  engine::worker& worker = user_.thread.worker;
  const result<std::size_t> route = co_await worker.routes().find(worker.loop(), server);
  if (route) co_return route;
  user_.last = {step, 0, route.error()};
  user_.trace("! ", route.error().cause());
  co_await user_.backoff.after_failure(worker.context(), step, route.error(), worker.loop().now());
  co_return route;
}

task<error> http_client::upgrade(metrics::step_index step, const http::request& request,
                                 client::websocket_connection& socket) {
  engine::worker& worker = user_.thread.worker;
  const in_use sending(user_.is_sending, two_sends);
  if (request.method_ != "GET" || request.body_) fail("a WebSocket is opened by a GET without a body");
  std::unique_ptr<net::url> elsewhere;
  destination to = locate(request, elsewhere, true);
  result<std::size_t> route = 0;
  if (!to.is_home) route = co_await find_route(step, *to.server);
  if (!route) co_return route.error();
  if (worker.ledger().quota() == 0) co_await user_.park();
  const std::string host(host_for(request, to));
  to.host = host;
  write_request(step, request, to);
  apply_settings(request);

  tracker_.open(user_.take_ticket(), batch_, 1);
  user_.has_waited = true;
  const time_point started = worker.loop().now();
  error failure;
  try {
    failure = co_await socket.connect(worker.routes()[*route]);
    if (failure) {
      tracker_.give_up(failure);
      co_await user_.backoff.after_failure(worker.context(), step, failure, started);
    } else {
      user_.backoff.after_success();
      tracker_.launch(0, 1, worker.loop().now());
      failure = co_await socket.upgrade(joined(batch_.text.read()), tracker_.send_deadline());
      failure = client::judge_opening(tracker_, socket, failure);
    }
  } catch (...) {
    tracker_.abandon();
    tracker_.close();
    throw;
  }
  if (!failure) tracker_.respond(0, socket.status(), never, worker.loop().now());
  tracker_.close();
  store_cookies(socket.head(), to);
  user_.last = {step, static_cast<int>(socket.status()), failure};
  user_.trace("! ", failure.cause());
  co_return failure;
}

task<http::response> http_client::send(metrics::step_index step, const http::request& request, bool is_hop,
                                       bool has_lost_body) {
  engine::worker& worker = user_.thread.worker;
  std::optional<in_use> sending;
  if (this == &user_.http && !is_hop) sending.emplace(user_.is_sending, two_sends);
  if (worker.ledger().quota() == 0) co_await user_.park();

  std::unique_ptr<net::url> elsewhere;
  destination to = locate(request, elsewhere, false);
  to.has_lost_body = has_lost_body;
  http::response reply;
  result<std::size_t> route = 0;
  if (!to.is_home) route = co_await find_route(step, *to.server);
  if (!route) {
    reply.error_ = route.error();
    co_return reply;
  }
  if (worker.ledger().quota() == 0) co_await user_.park();
  // A copy, since the scenario may set another header while this request is out.
  const std::string host(host_for(request, to));
  to.host = host;
  write_request(step, request, to);
  apply_settings(request);
  if (user_.thread.options.debug) user_.trace("> ", joined(batch_.text.read()));

  reply_ = &reply;
  destination_ = &to;
  const unsigned redirects = request.redirects_ == 0 && worker.plan().follows_redirects && !is_hop
                                 ? engine::most_redirects
                                 : request.redirects_;
  tracker_.follows_redirects = redirects > 0 || is_hop;
  tracker_.open(user_.take_ticket(), batch_, 1);
  client::channel& channel = is_grpc() ? user_.connection.multiplexed_to(*route) : connection_.to(*route);
  bool is_cancelled = false;
  try {
    co_await channel.exchange(tracker_);
  } catch (const io::task_cancelled&) {
    is_cancelled = true;
  } catch (...) {
    // The scenario may catch this, and send again.
    tracker_.close();
    throw;
  }
  if (is_cancelled) co_await recover(channel);
  reply.error_ = tracker_.failure();
  absorb(step, to, reply);
  tracker_.close();
  if (redirects > 0 && is_redirect(reply.status_))
    reply = co_await follow(step, request, redirects, std::move(reply));
  co_return reply;
}

/// Counts the request as a timeout, readies the channel, and goes on unwinding.
task<> http_client::recover(client::channel& channel) {
  tracker_.abandon();
  tracker_.close();
  co_await io::shielded(channel.recover());
  throw io::task_cancelled{};
}

std::string_view http_client::host_for(const http::request& request, const destination& to) const {
  const std::string* host = wire::find_field(request.headers_, "host");
  if (host == nullptr && to.is_home) host = wire::find_field(user_.headers, "host");
  if (host == nullptr && to.is_home) host = wire::find_field(user_.thread.worker.plan().fields, "host");
  return host != nullptr ? host_name_in(*host) : to.server->server.host;
}

void http_client::apply_settings(const http::request& request) {
  const engine::plan& run = user_.thread.worker.plan();
  tracker_.set_timeout(request.timeout_.value_or(run.timeout));
  if (!request.statuses_) return;
  const std::string& statuses = *request.statuses_;
  auto known = user_.thread.expectations.find(statuses);
  if (known == user_.thread.expectations.end()) {
    wire::expectations own = run.expected;
    own.reopen_statuses();
    own.add_statuses(statuses);
    known = user_.thread.expectations.emplace(statuses, std::move(own)).first;
  }
  batch_.requests.back().expected = &known->second;
}

void http_client::write_request(metrics::step_index step, const http::request& request,
                                const destination& to) {
  batch_.clear();
  wire::request_writer writer(batch_, request.method_, step);
  writer.end_target(to.target);
  std::string cookie_header =
      user_.cookies.empty()
          ? ""
          : user_.cookies.header_for(site_of(*to.server, to.host, to.target), std::time(nullptr));
  bool has_host = false;
  bool has_authorization = false;
  const auto add = [&](std::string_view name, std::string_view value) {
    has_host = has_host || equals_ignoring_case(name, "host");
    has_authorization = has_authorization || equals_ignoring_case(name, "authorization");
    if (equals_ignoring_case(name, "cookie")) {
      cookie_header.append(cookie_header.empty() ? "" : "; ").append(value);
    } else {
      writer.add_field(name, value);
    }
  };

  for (const auto& [name, value] : request.headers_) add(name, value);
  const bool typed = !request.content_type_.empty();
  if (typed && wire::find_field(request.headers_, "content-type") == nullptr)
    add("Content-Type", request.content_type_);
  const auto applies = [&](std::string_view name) {
    return wire::find_field(request.headers_, name) == nullptr &&
           !(typed && equals_ignoring_case(name, "content-type")) &&
           (to.is_home || !is_bound_to_origin(name)) && !(to.has_lost_body && wire::describes_body(name));
  };
  for (const auto& [name, value] : user_.headers) {
    if (applies(name)) add(name, value);
  }
  for (const auto& [name, value] : user_.thread.worker.plan().fields) {
    if (!applies(name) || wire::find_field(user_.headers, name) != nullptr) continue;
    // A long value of -H is shared by all users, unless HTTP/2 must read it from the batch's own text.
    if (value.size() > batch_.text.copy_limit && !user_.thread.worker.plan().multiplexes() && !is_grpc() &&
        !equals_any_ignoring_case(name,
                                  {"cookie", "host", "connection", "content-length", "transfer-encoding"})) {
      has_authorization = has_authorization || equals_ignoring_case(name, "authorization");
      writer.text().append(name) += ": ";
      batch_.text.share(value);
      writer.text() += "\r\n";
    } else {
      add(name, value);
    }
  }
  if (!has_host) writer.add_field("Host", to.server->authority);
  if (!has_authorization && !to.server->credentials.empty())
    add("Authorization", wire::basic_credentials(to.server->credentials));
  if (!cookie_header.empty()) writer.add_field("Cookie", cookie_header);

  if (request.body_) {
    writer.finish(*request.body_);
  } else {
    writer.finish();
  }
}

void http_client::on_end() {
  reply_->status_ = status;
  reply_->head_ = std::move(head);
  reply_->body_ = std::move(body);
  user_.has_waited = true;
}

bool http_client::on_stream_start() {
  user_.has_waited = true;
  user_.trace("< ", head);
  store_cookies(head, *destination_);
  http::response opened;
  opened.status_ = status;
  opened.head_ = std::exchange(head, {});
  tap_->on_open(std::move(opened));
  return true;
}

void http_client::store_cookies(std::string_view fields, const destination& from) {
  wire::for_each_value(fields, "set-cookie", [&](std::string_view value) {
    user_.cookies.store(value, site_of(*from.server, from.host, from.target), std::time(nullptr));
  });
}

/// Stores the cookies and decodes the body.
void http_client::absorb(metrics::step_index step, const destination& from, http::response& reply) {
  store_cookies(reply.head_, from);
  const auto code = static_cast<unsigned>(reply.status_);
  if (const std::string codings = wire::content_codings(code, reply.head_); !codings.empty()) {
    result<std::string> plain = wire::decode_content(codings, reply.body_);
    // An inspector that reads the body, or that refuses the status, has counted its one error already.
    const wire::expectations& expected = tracker_.expected(0);
    if (!plain && expected.any() && (expected.reads_body() || !expected.accepts(code))) {
      reply.error_ = plain.error();
    } else if (!plain) {
      tracker_.sample(0, plain.error(), {code, reply.head_, reply.body_});
      count_failure(step, reply, plain.error());
    }
    reply.body_ = std::move(*plain);
  }
  constexpr std::size_t shown_body_size = 120;
  user_.last.step = step;
  user_.last.status = reply.status_;
  user_.last.failure = reply.error_;
  user_.last.body_start.assign(reply.body_, 0, shown_body_size);
  user_.trace("< ", reply.head_);
  user_.trace("< ", reply.body_);
  user_.trace("! ", reply.error_.cause());
}

void http_client::count_failure(metrics::step_index step, http::response& reply, error cause) {
  reply.error_ = cause;
  user_.thread.worker.ledger()
      .recorder(user_.counts_now())
      .count_error(step, metrics::error_kind::read, cause);
}

task<http::response> http_client::follow(metrics::step_index step, http::request request, unsigned left,
                                         http::response reply) {
  request.redirects_ = 0;
  bool has_lost_body = false;
  net::url place = net::resolve_reference(user_.thread.worker.plan().url, request.target_);
  for (; is_redirect(reply.status_) && !reply.header("location").empty(); --left) {
    net::url next;
    try {
      next = net::resolve_reference(place, reply.header("location"));
    } catch (const setup_error&) {
      next.scheme.clear();
    }
    if (left == 0 || !next.is_http()) {
      count_failure(step, reply, error(left == 0 ? "too_many_redirects" : "bad_redirect"));
      break;
    }
    if (next.origin() != place.origin()) {
      std::erase_if(request.headers_, [](const auto& field) { return is_bound_to_origin(field.first); });
    }
    if (wire::becomes_get(static_cast<unsigned>(reply.status_), request.method_)) {
      std::erase_if(request.headers_, [](const auto& field) { return wire::describes_body(field.first); });
      has_lost_body = true;
      request.method_ = "GET";
      request.body_.reset();
      request.content_type_.clear();
    }
    const bool is_home = next.origin() == user_.thread.worker.plan().url.origin();
    request.target_ =
        is_home ? next.target : fmt::format("{}://{}{}", next.scheme, next.scoped_authority(), next.target);
    place = std::move(next);
    reply = co_await send(step, request, true, has_lost_body);
  }
  co_return reply;
}

}  // namespace cowrk::detail
