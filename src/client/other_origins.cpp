#include "client/other_origins.hpp"

namespace cowrk::client {

task<result<other_origins::visit>> other_origins::go_to(const net::url& url, visit_reason reason,
                                                        bool needs_streams) {
  const std::string origin = url.origin();
  needs_streams = needs_streams || thread_.options.multiplexes();
  std::shared_ptr<entry> found = find(origin, needs_streams);
  if (!found) {
    const result<std::shared_ptr<route>> to = co_await routes_.find(thread_.loop, url);
    if (!to) co_return to.error();
    // Another user of this connection may have added it meanwhile.
    found = find(origin, needs_streams);
    if (!found) {
      make_room(reason);
      found = entries_.emplace_back(std::make_shared<entry>(entry{
          thread_.loop, origin, needs_streams, reason, *to,
          needs_streams ? make_multiplexed_channel(thread_, **to) : make_http1_channel(thread_, **to)}));
    }
  }
  if (found->reason == visit_reason::redirect && reason != visit_reason::redirect) {
    make_room(reason);
    found->reason = reason;
  }
  if (found->reason == visit_reason::redirect && !std::exchange(is_watching_, true))
    thread_.loop.spawn(watch_for_idle(weak_from_this(), thread_.loop));
  co_return visit(std::move(found));
}

std::shared_ptr<other_origins::entry> other_origins::find(const std::string& origin,
                                                          bool needs_streams) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const std::shared_ptr<entry>& each) {
    return each->origin == origin && each->needs_streams == needs_streams;
  });
  return found != entries_.end() ? *found : nullptr;
}

other_origins::entries::iterator other_origins::longest_unused(visit_reason reason) {
  auto oldest = entries_.end();
  for (auto each = entries_.begin(); each != entries_.end(); ++each) {
    if ((*each)->reason != reason || each->use_count() > 1) continue;
    if (oldest == entries_.end() || (*each)->used_at < (*oldest)->used_at) oldest = each;
  }
  return oldest;
}

void other_origins::make_room(visit_reason reason) {
  const std::size_t most = reason == visit_reason::redirect ? most_from_redirects : most_named;
  auto count = static_cast<std::size_t>(
      std::count_if(entries_.begin(), entries_.end(),
                    [&](const std::shared_ptr<entry>& each) { return each->reason == reason; }));
  for (; count >= most; --count) {
    const auto oldest = longest_unused(reason);
    if (oldest == entries_.end()) break;
    close(oldest);
  }
}

void other_origins::close(entries::iterator unused) {
  thread_.loop.spawn(shut_down(std::move(*unused)));
  entries_.erase(unused);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it owns the channel until that has closed.
task<> other_origins::shut_down(std::shared_ptr<entry> unused) { co_await unused->carrier->shut_down(); }

time_point other_origins::close_idle() {
  const time_point now = thread_.loop.now();
  for (auto oldest = longest_unused(visit_reason::redirect); oldest != entries_.end();
       oldest = longest_unused(visit_reason::redirect)) {
    if (now - (*oldest)->used_at < longest_idle) return (*oldest)->used_at + longest_idle;
    close(oldest);
  }
  is_watching_ = std::any_of(entries_.begin(), entries_.end(), [](const std::shared_ptr<entry>& each) {
    return each->reason == visit_reason::redirect;
  });
  return is_watching_ ? now + longest_idle : never;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the task may outlive its owner.
task<> other_origins::watch_for_idle(std::weak_ptr<other_origins> owner, io::executor& loop) {
  while (!owner.expired()) {
    const time_point next = owner.lock()->close_idle();
    if (next == never) break;
    co_await loop.sleep_until(next);
  }
}

}  // namespace cowrk::client
