#include <ctime>

#include "client/websocket_requests.hpp"
#include "core/buffer_reuse.hpp"
#include "core/errors.hpp"
#include "core/in_use.hpp"
#include "secrets/filter.hpp"
#include "wire/content_decoder.hpp"
#include "wire/redirects.hpp"
#include "wire/request_writer.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk::detail {
namespace {

/// As in curl, an empty Content-Type only keeps another from being added.
bool only_withholds_type(std::string_view name, std::string_view value) {
  return value.empty() && equals_ignoring_case(name, "content-type");
}

constexpr const char* two_sends = "a client was given a request while it had one";

/// For a header of the run or the user.
bool may_go(std::string_view name, std::string_view value, bool is_home, bool has_strayed) {
  return is_home ||
         !(has_strayed ? client::stays_behind_on_redirect(name, value) : wire::is_bound_to_origin(name));
}

}  // namespace

std::string_view host_name_in(std::string_view authority) {
  return authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                    : authority.substr(0, authority.find(':'));
}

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

http::response http_client::unsent_response() const {
  if (!user_.has_read_unsent) user_.has_read_unsent = std::make_shared<bool>();
  http::response made;
  made.error_ = error("not_sent");
  made.was_read_unsent_ = user_.has_read_unsent;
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

void http_client::begin(metrics::step_index step, const http::request& request, destination& to) {
  // A copy, since the scenario may set another header while this request is out.
  to.host = host_for(request, to);
  write_request(batch_, step, request, to);
  to.target = batch_.target(batch_.requests.back());
  if (user_.sampler().wants_request(step))
    user_.sampler().note_request(step, joined(batch_.text.read(), metrics::failure_sampler::noted_size));
  apply_settings(request);
  if (terms.expected != nullptr) batch_.requests.back().expected = terms.expected;
  request_ = &request;
  destination_ = &to;
  channel_ = nullptr;
  user_.open_arrival(tracker_, batch_, transactions_);
}

io::waiter http_client::give_up(error cause) {
  engine::worker& worker = user_.thread.worker;
  tracker_.give_up(cause);
  return user_.backoff.after_failure(worker.context(), tracker_.request(0).step, cause, worker.loop().now());
}

task<> http_client::exchange_elsewhere(client::visit_reason reason) {
  client::other_origins& others = (is_grpc() ? user_.connection : connection_).others();
  result<client::other_origins::visit> found =
      co_await others.go_to(*destination_->server, reason, is_grpc());
  if (!found) {
    co_await give_up(found.error());
    co_return;
  }
  visit_ = std::move(*found);
  channel_ = &visit_.carrier();
  co_await channel_->exchange(tracker_);
  channel_ = nullptr;
  visit_ = {};
}

client::channel& http_client::home_channel() {
  channel_ = is_grpc() ? &user_.connection.multiplexed_to(0) : &connection_.to(0);
  return *channel_;
}

task<error> http_client::upgrade(metrics::step_index step, const http::request& request,
                                 client::websocket_connection& socket) {
  engine::worker& worker = user_.thread.worker;
  std::optional<in_use> sending;
  if (this == &user_.http) sending.emplace(user_.is_sending, two_sends);
  if (request.method_ != "GET" || request.body_) fail("a WebSocket is opened by a GET without a body");
  std::unique_ptr<net::url> elsewhere;
  destination to = locate(request, elsewhere, true);
  if (user_.must_park()) co_await user_.park();
  tracker_.hold_redirects(false);
  begin(step, request, to);
  user_.has_waited = true;
  error failure;
  try {
    const result<std::shared_ptr<client::route>> route =
        co_await worker.routes().find(worker.loop(), *to.server);
    failure = route.error();
    if (route) {
      failure = co_await open_socket(socket, *route);
    } else {
      co_await give_up(failure);
    }
  } catch (...) {
    tracker_.abandon();
    tracker_.close();
    throw;
  }
  if (!failure) tracker_.respond(0, socket.status(), never, worker.loop().now());
  tracker_.close();
  user_.note_answer();
  store_cookies(socket.head(), to);
  user_.last = {step, static_cast<int>(socket.status()), failure};
  user_.trace("! ", failure.cause());
  co_return failure;
}

task<error> http_client::open_socket(client::websocket_connection& socket,
                                     const std::shared_ptr<client::route>& to) {
  engine::worker& worker = user_.thread.worker;
  const time_point started = worker.loop().now();
  error failure = co_await socket.connect(to);
  if (failure) {
    tracker_.give_up(failure);
    co_await user_.backoff.after_failure(worker.context(), tracker_.request(0).step, failure, started);
    co_return failure;
  }
  user_.backoff.after_success();
  tracker_.note_connection(socket.take_mark());
  tracker_.launch(to.get(), 0, 1, worker.loop().now());
  failure = co_await socket.upgrade(joined(batch_.text.read()), tracker_.send_deadline());
  co_return client::judge_opening(tracker_, socket, failure);
}

unsigned http_client::redirects_of(const http::request& request) const noexcept {
  return request.redirects_ == 0 && user_.thread.worker.plan().follows_redirects ? wire::most_redirects
                                                                                 : request.redirects_;
}

bool http_client::copies(const http::request& request) const noexcept {
  return redirects_of(request) == 0 && (!request.body_ || request.body_->size() <= batch_.text.copy_limit);
}

void http_client::recycle(http::response used) noexcept {
  const auto keep = [](std::string& from, std::string& spare) {
    if (from.capacity() > spare.capacity()) std::swap(from, spare);
    clear_for_reuse(spare);
  };
  keep(used.head_, user_.thread.spare_head);
  keep(used.body_, user_.thread.spare_body);
}

void http_client::drop_credentials(http::request& request, const std::vector<std::string>* secret_headers) {
  std::erase_if(request.headers_, [&](const auto& field) {
    return client::stays_behind_on_redirect(field.first, field.second) ||
           (secret_headers != nullptr && std::ranges::count(*secret_headers, field.first) > 0);
  });
}

net::url http_client::address() const {
  net::url place = *destination_->server;
  place.target = destination_->target;
  return place;
}

task<http::response> http_client::send(metrics::step_index step, const http::request& request) {
  http::response reply;
  co_await io::checkpoint();
  if (this == &user_.http && user_.is_sending) [[unlikely]] {
    reply = co_await user_.send_beside(step, request);
    co_return reply;
  }
  std::optional<in_use> sending;
  if (this == &user_.http) sending.emplace(user_.is_sending, two_sends);
  if (user_.must_park()) co_await user_.park();

  std::unique_ptr<net::url> elsewhere;
  destination to = locate(request, elsewhere, false);
  to.has_strayed = terms.is_led && !to.is_home;
  const unsigned redirects = redirects_of(request);
  tracker_.hold_redirects(redirects > 0);
  begin(step, request, to);
  if (user_.thread.options.debug) user_.trace("> ", joined(batch_.text.read()));

  reply_ = &reply;
  decoder_.reset();
  decoding_.reset();
  bool is_cancelled = false;
  try {
    if (to.is_home) {
      co_await home_channel().exchange(tracker_);
    } else {
      co_await exchange_elsewhere(terms.is_led ? client::visit_reason::redirect
                                               : client::visit_reason::named_by_scenario);
    }
    absorb();
    if (tracker_.is_redirected()) co_await follow(tracker_, redirects);
  } catch (const io::task_cancelled&) {
    is_cancelled = true;
  } catch (...) {
    // The scenario may catch this, and send again.
    tracker_.close();
    visit_ = {};
    throw;
  }
  user_.departed.due = never;
  if (is_cancelled) co_await recover();
  user_.note_answer();
  if (tracker_.failure()) reply.error_ = tracker_.failure();
  tracker_.close();
  user_.last.failure = reply.error_;
  user_.trace("! ", reply.error_.cause());
  co_return reply;
}

/// Counts the request as a timeout, or a stream as left. Then it readies the channel, and goes on unwinding.
task<> http_client::recover() {
  if (terms.judge != nullptr && tracker_.is_one_stream() && tracker_.meter(0).is_open() &&
      !tracker_.meter(0).unmet)
    tracker_.meter(0).unmet = terms.judge->judge({static_cast<unsigned>(status)});
  tracker_.abandon();
  tracker_.close();
  decoder_.reset();
  drop();
  if (channel_ != nullptr) co_await io::shielded(channel_->recover());
  visit_ = {};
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

void http_client::write_request(wire::request_batch& batch, metrics::step_index step,
                                const http::request& request, const destination& to) {
  batch.clear();
  wire::request_writer writer(batch, request.method_, step);
  writer.end_target(to.target);
  std::string& cookie_header = user_.thread.cookie_header;
  cookie_header.clear();
  if (!user_.cookies.empty()) user_.cookies.append_header(cookie_header, site_of(to), std::time(nullptr));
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

  for (const auto& [name, value] : request.headers_) {
    if (!only_withholds_type(name, value)) add(name, value);
  }
  const bool typed = !request.content_type_.empty();
  if (typed && wire::find_field(request.headers_, "content-type") == nullptr)
    add("Content-Type", request.content_type_);
  const auto applies = [&](std::string_view name, std::string_view value) {
    return wire::find_field(request.headers_, name) == nullptr &&
           !(typed && equals_ignoring_case(name, "content-type")) &&
           may_go(name, value, to.is_home, to.has_strayed) &&
           !(to.has_lost_body && wire::describes_body(name));
  };
  for (const auto& [name, value] : user_.headers) {
    if (applies(name, value)) add(name, value);
  }
  for (const auto& [name, value] : user_.thread.worker.plan().fields) {
    if (!applies(name, value) || wire::find_field(user_.headers, name) != nullptr) continue;
    // A long value of -H is shared by all users, unless HTTP/2 must read it from the batch's own text.
    if (value.size() > batch.text.copy_limit && !user_.thread.worker.plan().multiplexes() && !is_grpc() &&
        !equals_any_ignoring_case(name,
                                  {"cookie", "host", "connection", "content-length", "transfer-encoding"})) {
      has_authorization = has_authorization || equals_ignoring_case(name, "authorization");
      writer.text().append(name) += ": ";
      batch.text.share(value);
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
    writer.finish(terms.body != nullptr ? *terms.body : *request.body_);
  } else {
    writer.finish();
  }
}

void http_client::prefetch() const noexcept {
  prefetch_whole(&user_);
  prefetch_range(reply_, -192, 256);
  prefetch_range(batch_.text.own.data(), 0, 256);
  __builtin_prefetch(batch_.requests.data());
  user_.cookies.prefetch();
  if (terms.judge != nullptr) terms.judge->prefetch();
}

/// As in a browser, a cookie is set by the head, whatever becomes of the body.
bool http_client::on_head(unsigned code, std::string_view text) {
  std::swap(head, user_.thread.spare_head);
  if (terms.keeps_body) std::swap(body, user_.thread.spare_body);
  response_buffer::on_head(code, text);
  store_cookies(text, *destination_);
  return terms.keeps_body;
}

/// Leaves `body` as it is if that fails.
bool http_client::decode_body(std::size_t& allowance) {
  if (decoding_) return true;
  if (!decoder_) {
    const std::string codings = wire::content_codings(static_cast<unsigned>(status), head);
    if (codings.empty()) return true;
    decoder_ = std::make_unique<wire::whole_decoder>(codings, body);
  }
  const result<bool> is_done = decoder_->decode(allowance);
  if (is_done && !*is_done) return false;
  if (is_done) body = std::move(decoder_->plain);
  decoding_ = is_done.error();
  decoder_.reset();
  return true;
}

error http_client::on_body_end() {
  const auto code = static_cast<unsigned>(status);
  const error unreadable = decoding_.value_or(error());
  if (!unreadable && terms.judge == nullptr) return {};
  // The body of a redirect that is followed is of no use to anyone, nor is that of a renewal.
  if (tracker_.holds_redirect(code, head) || (renews_on != nullptr && (*renews_on)[code])) return {};
  if (!unreadable) return terms.judge->judge({code, head, body});
  tracker_.sample(0, unreadable, {code, head, body});
  tracker_.note_unreadable(0, unreadable);
  return unreadable;
}

std::vector<std::string> http_client::secrets_in(const client::evidence& seen) {
  if (terms.judge == nullptr) return {};
  // A sample has only the start of a response.
  return terms.judge->secrets_in(
      {.head = head.empty() ? seen.head : head, .body = body.empty() ? seen.body : body});
}

void http_client::learn_secrets(const client::evidence& response) const {
  if (terms.judge == nullptr || !user_.thread.options.debug) return;
  for (const std::string& secret : terms.judge->secrets_in(response)) secrets::learn_captured(secret);
}

void http_client::on_end() {
  const error problem = decoding_.value_or(error());
  decoding_.reset();
  if (problem) clear_for_reuse(body);
  reply_->error_ = problem;
  reply_->status_ = status;
  reply_->head_ = std::move(head);
  reply_->body_ = std::move(body);
  user_.has_waited = true;
}

bool http_client::on_stream_start() {
  user_.note_answer();
  user_.has_waited = true;
  learn_secrets({.head = head});
  user_.trace("< ", head);
  http::response opened;
  opened.status_ = status;
  opened.head_ = std::exchange(head, {});
  tap_->on_open(std::move(opened));
  return true;
}

client::cookie_site http_client::site_of(const destination& place) const {
  if (place.is_home)
    return {place.host, place.target.substr(0, place.target.find('?')), user_.thread.is_home_secure};
  return client::site_of(user_.thread.worker.plan().network, *place.server, place.host, place.target);
}

void http_client::store_cookies(std::string_view fields, const destination& from) {
  wire::for_each_value(fields, "set-cookie", [&](std::string_view value) {
    user_.cookies.store(value, site_of(from), std::time(nullptr));
  });
}

void http_client::absorb() {
  constexpr std::size_t shown_body_size = 120;
  const http::response& reply = *reply_;
  user_.last.step = tracker_.request(0).step;
  user_.last.status = reply.status_;
  // A flow's response may hold a secret that the filter has not learnt.
  if (terms.judge == nullptr) user_.last.body_start.assign(reply.body_, 0, shown_body_size);
  learn_secrets({.head = reply.head_, .body = reply.body_});
  user_.trace("< ", reply.head_);
  user_.trace("< ", reply.body_);
}

}  // namespace cowrk::detail
