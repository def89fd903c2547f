// Sends a user's requests side by side.

#include "core/in_use.hpp"
#include "io/task_group.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk {
namespace {

/// As browsers have them, for each origin.
constexpr std::size_t most_connections = 6;
constexpr std::size_t most_streams = 100;

struct origin_queue {
  /// Places in the list of requests.
  std::vector<std::size_t> places;
  std::size_t taken = 0;
};

task<> work_off(detail::http_client& client, origin_queue& queue, metrics::step_index step,
                const std::vector<http::request>& requests, std::vector<http::response>& replies) {
  while (queue.taken < queue.places.size()) {
    const std::size_t place = queue.places[queue.taken++];
    http::response reply = co_await client.send(step, requests[place]);
    replies[place] = std::move(reply);
  }
}

}  // namespace

task<std::vector<http::response>> user::send_all(step_id step, std::vector<http::request> requests) {
  const in_use sending(state_.is_sending, detail::two_sends);
  engine::worker& worker = state_.thread.worker;
  const metrics::step_index index = state_.thread.steps.index_of(step);
  std::map<std::string, origin_queue> queues;
  for (std::size_t place = 0; place < requests.size(); ++place)
    queues[detail::http_client::origin_of(requests[place], worker.plan().url)].places.push_back(place);

  // The origins may come from what a server has sent.
  if (state_.side_clients.size() > client::other_origins::most_named)
    std::erase_if(state_.side_clients, [&](const auto& kept) { return !queues.contains(kept.first); });

  std::vector<http::response> replies(requests.size());
  io::task_group group(worker.loop());
  for (auto& [origin, queue] : queues) {
    auto& clients = state_.side_clients[origin];
    const std::size_t count =
        std::min(queue.places.size(), worker.plan().multiplexes() ? most_streams : most_connections);
    // The first one to the run's server has the user's own connection.
    while (clients.size() < count)
      clients.push_back(std::make_unique<detail::side_client>(state_, origin.empty() && clients.empty()));
    for (std::size_t i = 0; i < count; ++i)
      group.start(work_off(clients[i]->http, queue, index, requests, replies));
  }
  co_await group.finish();
  co_return replies;
}

task<std::vector<http::response>> user::send_all(std::vector<http::request> requests) {
  return send_all(step_id{metrics::no_step}, std::move(requests));
}

}  // namespace cowrk
