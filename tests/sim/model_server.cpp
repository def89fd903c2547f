#include "sim/model_server.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "text/strings.hpp"

namespace cowrk::sim {

std::uint64_t number_in(std::string_view target) {
  return parse_number<std::uint64_t>(target.substr(target.rfind('/') + 1)).value_or(0);
}

model_server::model_server(network& world, server_habits traits)
    : net(world), habits(traits), born_(world.now()) {
  if (habits.dead.from == duration::max()) return;
  net.after(habits.dead.from, [this] {
    for (link* client : clients_) net.chance(0.5) ? client->reset() : client->close();
  });
}

host::greeting model_server::on_connect() {
  if (!is_within(habits.dead, net.now())) return greeting::accept;
  return habits.ignores_connects_while_dead ? greeting::ignore : greeting::refuse;
}

std::unique_ptr<peer> model_server::accept(link& client) {
  clients_.push_back(&client);
  return habits.speaks == protocol::http2 ? make_http2_peer(*this, client) : make_ordered_peer(*this, client);
}

time_point model_server::answer_time() {
  if (net.chance(habits.silence)) return never;
  time_point when = net.now() + net.between(habits.fastest, habits.slowest);
  if (net.chance(habits.stall)) when += net.between({}, habits.longest_stall);
  if (!free_at_.empty()) {
    time_point& worker = *std::min_element(free_at_.begin(), free_at_.end());
    worker = when += std::max(worker, net.now()) - net.now();
  }
  if (!is_within(habits.frozen, when)) return when;
  return habits.frozen.until == duration::max()
             ? never
             : born_ + habits.frozen.until + net.between({}, habits.fastest);
}

reply model_server::pick_reply(std::uint64_t request) {
  if (in_loops_.contains(request) || net.chance(habits.redirect)) return pick_redirect(request);
  if (net.chance(habits.bad_status)) return {net.chance(habits.too_many_requests) ? 429U : 503U};
  if (net.chance(habits.not_modified)) return {304};
  if (net.chance(habits.unauthorized)) return {401};
  return {
      .status = 200, .is_stream = net.chance(habits.streams.share), .has_value = net.chance(habits.value)};
}

reply model_server::pick_redirect(std::uint64_t request) {
  const unsigned status = std::array{301U, 302U, 303U, 307U, 308U}.at(net.random() % 5);
  const std::uint64_t next = request + next_hop;
  if (in_loops_.contains(request) || net.chance(habits.endless_redirects)) {
    in_loops_.insert(next);
  } else if (net.chance(habits.no_location)) {
    return {status};
  } else if (net.chance(habits.bad_location)) {
    return {status, net.chance(0.5) ? "ftp://127.0.0.1/file" : "http://["};
  }
  const std::size_t origin = net.chance(habits.redirect_abroad) ? habits.abroad : habits.origin;
  if (origin == habits.origin && net.chance(0.7)) return {status, fmt::format("/hop/{}", next), origin};
  return {status, fmt::format("http://127.0.0.1:{}/hop/{}", network::first_port + origin, next), origin};
}

void model_server::drop(link& client) {
  switch (net.random() % 3) {
    case 0: client.reset(); break;
    case 1: client.half_close(); break;
    default: client.close();
  }
}

void model_server::watch_idleness(std::function<bool()> is_idle, std::function<void()> close) {
  if (habits.idle_limit == duration::max()) return;
  net.after(habits.idle_limit + net.between({}, net.conditions.delay),
            [is_idle = std::move(is_idle), close = std::move(close)] {
              if (is_idle()) close();
            });
}

}  // namespace cowrk::sim
