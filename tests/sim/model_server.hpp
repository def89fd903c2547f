#pragma once

#include <set>

#include "sim/network.hpp"
#include "sim/stream_script.hpp"

namespace cowrk::sim {

enum class protocol : std::uint8_t { http1, http2, echo };

/// A stretch of time, counted from the simulator's start.
struct period {
  duration from = duration::max();
  duration until = duration::max();
};

/// How a model server behaves. Each `double` is the chance of that for one request.
struct server_habits {
  protocol speaks = protocol::http1;
  std::size_t message_size = 0;
  /// Each answer takes from this long up to `slowest`.
  duration fastest{};
  duration slowest{};
  /// If not zero, it works on only this many requests at once, and the rest queue.
  std::size_t workers = 0;
  double stall = 0;
  duration longest_stall{};
  double silence = 0;
  double bad_status = 0;
  /// The chance that a bad status is 429, and not 503.
  double too_many_requests = 0;
  double large_body = 0;
  /// Chunks, an interim response, or a body that the close ends.
  double odd_framing = 0;
  double announced_close = 0;
  /// It closes, resets or half-closes in place of an answer, or in the middle of one.
  double drop = 0;
  double unannounced_close = 0;
  /// It closes a connection that has been idle for about this long.
  duration idle_limit = duration::max();

  double redirect = 0;
  /// The next four are chances for one redirect. After the first of these, every hop is redirected again.
  double endless_redirects = 0;
  double bad_location = 0;
  double no_location = 0;
  double redirect_abroad = 0;
  /// The origin that those lead to, and the server's own.
  std::size_t abroad = 0;
  std::size_t origin = 0;
  double not_modified = 0;
  double unauthorized = 0;
  /// The chance that a 200 has an X-Value, which is the number of its request.
  double value = 0;
  stream_habits streams;

  double refused_stream = 0;
  double reset_stream = 0;
  double new_stream_limit = 0;
  std::uint32_t stream_limit = 100;

  /// It drops every connection, and takes no new one.
  period dead;
  bool ignores_connects_while_dead = false;
  /// It reads, but answers only afterwards.
  period frozen;
};

/// What a server says to one request.
struct reply {
  unsigned status = 0;
  std::string location;
  /// The origin that the location names, or `nowhere`.
  std::uint64_t leads_to = nowhere;
  bool is_stream = false;
  bool has_value = false;
};

/// Answers requests whose target ends in their number, or whose message starts with it.
class model_server final : public host {
 public:
  model_server(network& world, server_habits traits);

  greeting on_connect() override;
  std::unique_ptr<peer> accept(link& client) override;

  /// When a request that is read now gets its answer; `never` if it does not.
  time_point answer_time();
  reply pick_reply(std::uint64_t request);
  std::size_t pick_body_size() {
    return net.chance(habits.large_body) ? 30'000 + net.random() % 9000 : net.random() % 40;
  }
  /// Ends the connection in one of the three ways.
  void drop(link& client);
  /// Calls `close` if `is_idle` still holds after the idle limit.
  void watch_idleness(std::function<bool()> is_idle, std::function<void()> close);

  network& net;
  const server_habits habits;
  /// How often each request has been refused.
  std::map<std::uint64_t, int> refusals;

 private:
  [[nodiscard]] bool is_within(const period& stretch, time_point when) const {
    return when - born_ >= stretch.from && when - born_ < stretch.until;
  }

  reply pick_redirect(std::uint64_t request);

  time_point born_;
  /// The requests that are to be redirected, whatever the chances.
  std::set<std::uint64_t> in_loops_;
  std::vector<link*> clients_;
  /// When each worker is free.
  std::vector<time_point> free_at_ = std::vector<time_point>(habits.workers);
};

/// The number at the end of a target; zero if it has none.
std::uint64_t number_in(std::string_view target);

std::unique_ptr<peer> make_ordered_peer(model_server& server, link& client);
std::unique_ptr<peer> make_http2_peer(model_server& server, link& client);

}  // namespace cowrk::sim
