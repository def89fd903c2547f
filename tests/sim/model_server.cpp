#include "sim/model_server.hpp"

#include <algorithm>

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
