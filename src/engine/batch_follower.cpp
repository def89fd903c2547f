#include "engine/batch_follower.hpp"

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

  hop_.clear();
  hop_.text.copy_limit = SIZE_MAX;
  wire::request_writer writer(hop_, becomes_get ? "GET" : method, last.step);
  writer.end_target(next.to.target);
  if (changes_origin) writer.add_field("Host", next.to.authority);
  wire::for_each_field(std::string_view(text).substr(0, wire::find_head_end(text)),
                       [&](std::string_view name, std::string_view value) {
                         if (!(changes_origin && client::stays_behind_on_redirect(name, value)) &&
                             !(becomes_get && wire::describes_body(name)))
                           writer.add_field(name, value);
                       });
  if (becomes_get || body.empty()) {
    writer.finish();
  } else {
    writer.finish(body);
  }
  hop_.requests.back().expected = last.expected;
  return hop_;
}

}  // namespace cowrk::engine
