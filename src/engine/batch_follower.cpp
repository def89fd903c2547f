#include "engine/batch_follower.hpp"

#include <ctime>

#include "wire/redirects.hpp"
#include "wire/request_text.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::engine {

task<> batch_follower::follow(client::request_tracker& tracker, client::channel& channel,
                              const net::url& origin) {
  channel_ = &channel;
  server_ = &origin;
  co_await redirect_follower::follow(tracker, wire::most_redirects);
  visit_ = {};
}

net::url batch_follower::address_of(const client::request_tracker& tracker) const {
  net::url origin = *server_;
  const std::string_view target = tracker.batch().target(tracker.request(0));
  if (net::is_absolute_url(target)) return net::parse_url(target);
  const std::string text = joined(tracker.batch().bytes(0, 1));
  wire::for_each_value(std::string_view(text).substr(0, wire::find_head_end(text)), "host",
                       [&](std::string_view host) {
                         if (host != origin.authority)
                           origin = net::parse_url(fmt::format("{}://{}", origin.scheme, host));
                       });
  origin.target = target;
  return origin;
}

task<> batch_follower::send_hop(client::request_tracker& tracker, const hop& next) {
  client::context& thread = tracker.thread();
  if (leaves_server(next)) {
    const time_point started = thread.loop.now();
    result<client::other_origins::visit> found =
        co_await connection_.others().go_to(next.to, client::visit_reason::redirect);
    if (!found) {
      tracker.give_up(found.error());
      co_await backoff_.after_failure(thread, tracker.request(0).step, found.error(), started);
      co_return;
    }
    backoff_.after_success();
    visit_ = std::move(*found);
    server_ = &visit_.url();
    channel_ = &visit_.carrier();
  }
  co_await channel_->exchange(tracker);
}

std::string batch_follower::cookies_for(const client::request_tracker& tracker, std::string_view head,
                                        const hop& next) {
  if (tracker.redirect().hops == 0) {
    jar_.clear();
    replaced_.clear();
    own_cookies_.clear();
    wire::for_each_value(head, "cookie", [&](std::string_view value) {
      own_cookies_.append(own_cookies_.empty() ? "" : "; ").append(value);
    });
  }
  const client::network_options& network = tracker.thread().options.network;
  const std::time_t now = std::time(nullptr);
  const net::url from = address_of(tracker);
  wire::for_each_value(tracker.redirect().head, "set-cookie", [&](std::string_view value) {
    const client::cookie_site site = client::site_of(network, *server_, from.server.host, from.target);
    jar_.store(value, site, now);
    replaced_.store(std::string(value) + "; Max-Age=86400", site, now);
  });
  const bool leaves = leaves_server(next);
  if (leaves) own_cookies_.clear();
  const std::string& host = (leaves ? next.to : from).server.host;
  const client::cookie_site site =
      client::site_of(network, leaves ? next.to : *server_, host, next.to.target);
  std::string own = own_cookies_;
  const std::string replaced = replaced_.header_for(site, now);
  for (std::string_view cookie : split(replaced, ';'))
    own = client::without_cookie(own, trim(take_until(cookie, '=')));
  const std::string set = jar_.header_for(site, now);
  return set + (set.empty() || own.empty() ? "" : "; ") + own;
}

const wire::request_batch& batch_follower::write_hop(const client::request_tracker& tracker,
                                                     const hop& next) {
  // Copies, since the last request may be in the batch that is about to be written.
  const wire::request last = tracker.request(0);
  const std::string text = joined(tracker.batch().bytes(0, 1));
  const std::string method(tracker.batch().method(last));
  std::string body = joined(tracker.batch().payload(last));
  if (last.payload_is_chunked) body = wire::decode_chunks(body);
  const bool becomes_get = next.becomes_get;
  const bool changes_origin = leaves_server(next);
  const std::string_view head = std::string_view(text).substr(0, wire::find_head_end(text));
  const bool writes_cookies = tracker.thread().options.redirect_cookies;
  const std::string cookies = writes_cookies ? cookies_for(tracker, head, next) : "";

  hop_.clear();
  hop_.text.copy_limit = SIZE_MAX;
  wire::request_writer writer(hop_, becomes_get ? "GET" : method, last.step);
  writer.end_target(next.to.target);
  if (changes_origin) writer.add_field("Host", next.to.authority);
  wire::for_each_field(head, [&](std::string_view name, std::string_view value) {
    if (!(changes_origin && client::stays_behind_on_redirect(name, value)) &&
        !(becomes_get && wire::describes_body(name)) &&
        !(writes_cookies && equals_ignoring_case(name, "cookie")))
      writer.add_field(name, value);
  });
  if (!cookies.empty()) writer.add_field("Cookie", cookies);
  if (becomes_get || body.empty()) {
    writer.finish();
  } else {
    writer.finish(body);
  }
  hop_.requests.back().expected = last.expected;
  return hop_;
}

}  // namespace cowrk::engine
