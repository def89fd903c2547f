// Sends a user's requests side by side.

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

struct request_list {
  detail::user_state& user;
  metrics::step_index step;
  std::vector<http::request> requests;
  std::vector<http::response> replies;
};

/// Sends from the queue until it is empty, or the run has no requests left.
task<> work_off(request_list& list, const std::string& origin, origin_queue& queue, bool has_own_client) {
  std::optional<detail::borrowed_client> borrowed;
  if (!has_own_client) borrowed.emplace(list.user, origin);
  detail::http_client& client = borrowed ? borrowed->http() : list.user.http;
  while (queue.taken < queue.places.size()) {
    if (list.user.thread.worker.ledger().quota() == 0 && !list.user.may_finish_timing()) break;
    const std::size_t place = queue.places[queue.taken++];
    http::response reply = co_await client.send(list.step, list.requests[place]);
    list.replies[place] = std::move(reply);
  }
}

}  // namespace

detail::side_client::side_client(user_state& user)
    : connection(user.thread.worker.context(), user.thread.worker.routes()),
      http(user, user.thread.worker.plan().multiplexes() ? user.connection : connection) {}

detail::borrowed_client::borrowed_client(user_state& user, std::string origin)
    : user_(user), origin_(std::move(origin)) {
  // The origins may come from what a server has sent.
  if (user.side_clients.size() > client::other_origins::most_named && !user.side_clients.contains(origin_))
    user.side_clients.clear();
  std::vector<std::unique_ptr<side_client>>& idle = user.side_clients[origin_];
  if (idle.empty()) idle.push_back(std::make_unique<side_client>(user));
  client_ = std::move(idle.back());
  idle.pop_back();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws, and that ends the program.
detail::borrowed_client::~borrowed_client() { user_.side_clients[origin_].push_back(std::move(client_)); }

task<http::response> detail::user_state::send_beside(metrics::step_index step, const http::request& request) {
  const borrowed_client client(*this, http_client::origin_of(request, thread.worker.plan().url));
  http::response reply = co_await client.http().send(step, request);
  co_return reply;
}

task<std::vector<http::response>> user::send_all(step_id step, std::vector<http::request> requests) {
  engine::worker& worker = state_.thread.worker;
  const std::size_t count = requests.size();
  request_list list{state_, state_.thread.steps.index_of(step), std::move(requests),
                    std::vector<http::response>(count)};
  std::map<std::string, origin_queue> queues;
  for (std::size_t place = 0; place < count; ++place)
    queues[detail::http_client::origin_of(list.requests[place], worker.plan().url)].places.push_back(place);

  io::task_group group(worker.loop());
  const std::size_t most_lanes = worker.plan().multiplexes() ? most_streams : most_connections;
  for (auto& [origin, queue] : queues) {
    for (std::size_t lane = 0; lane < std::min(queue.places.size(), most_lanes); ++lane)
      group.start(work_off(list, origin, queue, origin.empty() && lane == 0));
  }
  co_await group.finish();

  std::size_t unsent = 0;
  for (const auto& [origin, queue] : queues) {
    for (std::size_t i = queue.taken; i < queue.places.size(); ++i, ++unsent)
      list.replies[queue.places[i]] = state_.http.unsent_response();
  }
  if (unsent > 0) state_.parked_at = std::min(state_.parked_at, worker.loop().now());
  if (unsent > 0 && unsent == count) co_await state_.park();
  co_return std::move(list.replies);
}

task<std::vector<http::response>> user::send_all(std::vector<http::request> requests) {
  return send_all(step_id{metrics::no_step}, std::move(requests));
}

}  // namespace cowrk
