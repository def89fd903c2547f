#include "engine/redirect_follower.hpp"

#include "engine/plan.hpp"
#include "wire/redirects.hpp"
#include "wire/request_text.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::engine {
namespace {

/// The URL that the server takes the request to have. A Host header may give it another name than ours.
net::url address_of(const client::request_tracker& tracker, net::url origin) {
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

}  // namespace

bool redirect_follower::on_head(unsigned status, std::string_view head) {
  status_ = status;
  arriving_location_ = wire::is_redirect(status) ? wire::location_in(head) : "";
  return next_ && next_->at(0).on_head(status, head);
}

void redirect_follower::on_end() {
  location_ = arriving_location_;
  if (next_) next_->at(0).on_end();
}

task<> redirect_follower::follow(client::request_tracker& tracker, client::channel& channel,
                                 const net::url& origin) {
  client::context& thread = tracker.thread();
  client::channel* through = &channel;
  const net::url* server = &origin;
  for (unsigned hops = 0; !location_.empty() && !thread.ledger.is_closed(); ++hops) {
    if (tracker.size() > 1)
      fail("--follow-redirects cannot be used with a script that sends several requests at once");
    const std::string location = std::exchange(location_, {});
    error problem = hops == most_redirects ? error("too_many_redirects") : error();
    try {
      const net::url from = address_of(tracker, *server);
      const net::url to = net::resolve_reference(from, location);
      if (!to.is_http()) fail("not HTTP");
      const bool changes_origin = to.origin() != from.origin() && to.origin() != server->origin();
      if (changes_origin && !problem) {
        const result<std::size_t> route = co_await elsewhere_.find(thread.loop, to);
        problem = route.error();
        if (route) server = &elsewhere_[*route].url;
        if (route) through = &connection_.to(*route);
      }
      if (!problem) write_hop(tracker, to, changes_origin);
    } catch (const setup_error&) {
      problem = error("bad_redirect");
    }
    if (problem) {
      tracker.recorder().count_error(tracker.request(0).step, client::error_kind::read, problem);
      tracker.sample(0, problem, {.status = status_, .head = "Location: " + location});
      break;
    }
    const bool counted = &tracker.recorder() == &thread.ledger.counted();
    tracker.close();
    tracker.open({.counted = counted, .is_hop = true}, hop_, 1);
    // A redirect may lead to a server that is down, which must not hold this user for good.
    const bool retries = std::exchange(tracker.retries_connect, false);
    co_await through->exchange(tracker);
    tracker.retries_connect = retries;
  }
}

void redirect_follower::write_hop(const client::request_tracker& tracker, const net::url& to,
                                  bool changes_origin) {
  // Copies, since the last request may be in the batch that is about to be written.
  const wire::request last = tracker.request(0);
  const std::string text = joined(tracker.batch().bytes(0, 1));
  const std::string method(tracker.batch().method(last));
  std::string body = joined(tracker.batch().payload(last));
  if (last.payload_is_chunked) body = wire::decode_chunks(body);
  const bool becomes_get = wire::becomes_get(status_, method);

  hop_.clear();
  hop_.text.copy_limit = SIZE_MAX;
  wire::request_writer writer(hop_, becomes_get ? "GET" : method, last.step);
  writer.end_target(to.target);
  if (changes_origin) writer.add_field("Host", to.authority);
  wire::for_each_field(std::string_view(text).substr(0, wire::find_head_end(text)),
                       [&](std::string_view name, std::string_view value) {
                         if (!(changes_origin && wire::is_bound_to_origin(name)) &&
                             !(becomes_get && wire::describes_body(name)))
                           writer.add_field(name, value);
                       });
  if (becomes_get || body.empty()) {
    writer.finish();
  } else {
    writer.finish(body);
  }
  hop_.requests.back().expected = last.expected;
}

}  // namespace cowrk::engine
