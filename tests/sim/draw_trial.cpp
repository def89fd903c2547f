// What a seed stands for.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/dice.hpp"
#include "sim/trial.hpp"

namespace cowrk::sim {
namespace {

using namespace std::chrono_literals;

void draw_protocol(dice& draw, trial& made) {
  engine::plan& plan = made.plan;
  const std::uint64_t choice = draw.from(0, 7);
  protocol speaks = protocol::http1;
  if (choice < 3) speaks = protocol::http2;
  if (choice == 3) speaks = protocol::echo;
  plan.http2 = speaks == protocol::http2;
  if (plan.http2) plan.streams = draw.from(1, 5);
  if (!plan.http2 && draw.one_in(3)) plan.pipeline = draw.from(2, 5);
  if (draw.one_in(6)) plan.requests_per_connection = draw.from(1, 6);
  plan.batch_latency = plan.pipeline > 1 && draw.one_in(5);
  plan.message_size = draw.one_in(8) ? 20'000 : draw.from(20, 60);
  if (speaks != protocol::echo) {
    if (draw.one_in(2)) made.one_post_in = static_cast<unsigned>(draw.from(1, 3));
    if (made.one_post_in > 0) plan.body = std::make_shared<const std::string>(plan.message_size, 'b');
    if (plan.pipeline == 1 && draw.one_in(5)) made.servers.resize(draw.from(2, 3));
    made.by_scenario = plan.pipeline == 1 && made.servers.size() == 1 && draw.one_in(3);
  }
  for (server_habits& server : made.servers) server = {.speaks = speaks, .message_size = plan.message_size};
}

/// `capacity` is how many requests a second the users can make.
void draw_pacing(dice& draw, trial& made, duration length, double capacity) {
  engine::plan& plan = made.plan;
  if (draw.one_in(2)) return;
  const auto some_rate = [&] { return capacity * (0.1 + 1.3 * draw.random.fraction()); };
  plan.rate = some_rate();
  plan.poisson = draw.one_in(3);
  if (!draw.one_in(4)) return;
  if (draw.one_in(2)) plan.rate = 0;
  for (std::uint64_t left = draw.from(1, 3); left > 0; --left)
    plan.stages.push_back({draw.from(1ms, length / 3), some_rate()});
}

period draw_period(dice& draw, duration length) {
  const duration from = 50ms + draw.from(0ms, length);
  return {from, draw.one_in(3) ? duration::max() : from + draw.from(1ms, length / 2)};
}

void draw_faults(dice& draw, server_habits& server, const engine::plan& plan, duration length) {
  server.stall = draw.sometimes(0.1);
  server.silence = draw.one_in(2) ? 0 : draw.sometimes(0.03);
  server.announced_close = draw.sometimes(0.3);
  server.drop = draw.sometimes(0.15);
  server.unannounced_close = draw.one_in(12) ? 1 : draw.sometimes(0.2);
  server.refused_stream = draw.sometimes(0.3);
  server.reset_stream = draw.sometimes(0.1);
  server.new_stream_limit = draw.sometimes(0.2);
  if (draw.one_in(3)) server.stream_limit = static_cast<std::uint32_t>(draw.from(1, 3));
  if (draw.one_in(3)) server.idle_limit = draw.from(12ms, 12ms + server.slowest);
  if (draw.one_in(4)) server.dead = draw_period(draw, plan.warmup + length);
  server.ignores_connects_while_dead = draw.one_in(3);
  if (draw.one_in(6)) server.frozen = draw_period(draw, plan.warmup + length);
}

void draw_scripts(dice& draw, trial& made) {
  if (!made.by_scenario || draw.one_in(4)) return;
  made.scripts.resize(draw.from(1, 2));
  for (script& each : made.scripts) {
    each = {static_cast<unsigned>(draw.from(1, 4)), draw.from(1, 3), draw.one_in(2), draw.one_in(2),
            draw.one_in(2)};
  }
}

/// Makes the servers faster, where an arrival takes several of their answers.
void speed_up(trial& made, int factor) {
  for (server_habits& server : made.servers) {
    server.fastest /= factor;
    server.slowest /= factor;
  }
}

void draw_redirects(dice& draw, trial& made) {
  engine::plan& plan = made.plan;
  if (draw.one_in(3)) {
    made.expected_statuses = {200};
    for (const unsigned status : {301U, 302U, 304U, 307U, 503U}) {
      if (draw.one_in(2)) made.expected_statuses.insert(status);
    }
  }
  plan.follows_redirects = plan.pipeline == 1 && !draw.one_in(3);
  for (script& each : made.scripts)
    each.most_redirects = draw.one_in(3) ? static_cast<unsigned>(draw.from(1, 3)) : 0;
  made.has_server_abroad = plan.follows_redirects && draw.one_in(2);
  if (made.has_server_abroad) made.servers.push_back(made.servers.front());
  for (std::size_t i = 0; i < made.servers.size(); ++i) {
    server_habits& server = made.servers[i];
    server.redirect = 0.6 * draw.random.fraction();
    server.endless_redirects = draw.sometimes(0.3);
    server.bad_location = draw.sometimes(0.3);
    server.no_location = draw.sometimes(0.3);
    server.not_modified = draw.sometimes(0.3);
    server.origin = i;
    server.abroad = made.servers.size() - 1;
    server.redirect_abroad = made.has_server_abroad ? draw.random.fraction() : 0;
  }
}

void draw_streams(dice& draw, trial& made, duration length) {
  engine::plan& plan = made.plan;
  made.replies = draw.one_in(2) ? client::reply_kind::events : client::reply_kind::model_events;
  made.expects_value = draw.one_in(2);
  // Some streams never end.
  plan.length = length;
  // If -n has no room for all of the warm-up's streams, no rule says which of them join the run.
  if (plan.warmup > 0ms && plan.requests < 2 * plan.connections * plan.streams * made.origins())
    plan.requests.reset();
  for (server_habits& server : made.servers) {
    server.streams = {.share = 1 - draw.sometimes(0.2),
                      .of_model = made.has_tokens(),
                      .endless = draw.sometimes(0.6),
                      .only_pings = draw.sometimes(0.3),
                      .cut = draw.sometimes(0.3),
                      .right_value = draw.one_in(6) ? 0 : 0.6 * draw.random.fraction(),
                      .wrong_piece = draw.sometimes(0.1)};
  }
  speed_up(made, 2);
}

void draw_flow(dice& draw, trial& made) {
  made.by_flow = true;
  made.scripts = {script()};
  for (server_habits& server : made.servers) {
    server.unauthorized = 0.4 * draw.random.fraction();
    server.value = 1 - draw.sometimes(0.4);
  }
}

}  // namespace

trial draw_trial(std::uint64_t seed) {
  dice draw{random_source(seed)};
  trial made{.seed = seed, .like_io_uring = draw.one_in(2)};
  engine::plan& plan = made.plan;
  draw_protocol(draw, made);
  plan.seed = seed;
  plan.connections = draw.from(1, 5);
  plan.threads = plan.connections > 1 && draw.one_in(6) ? 2 : 1;
  plan.executor.recv_buffer = draw.one_in(4) ? draw.from(300, 2000) : 16384;

  const duration length = draw.from(300ms, 3s);
  const std::uint64_t requests = draw.from(20, 120);
  const std::uint64_t users = plan.connections * plan.streams;
  const duration latency = std::min<duration>(length * users / requests, length / 4);
  plan.length = length;
  plan.timeout = draw.one_in(4) ? draw.from(length, 2 * length) : 10ms + draw.from(latency, 6 * latency);
  plan.abort_on_timeout = draw.one_in(3);
  plan.interval = draw.from(100ms, 2s);
  if (draw.one_in(3)) plan.warmup = draw.from(1ms, length);
  if (draw.one_in(10)) plan.connect_rate = static_cast<double>(draw.from(10, 100));
  if (draw.one_in(3)) plan.requests = requests;
  draw_pacing(draw, made, length, static_cast<double>(requests) / to_seconds(length));
  if (plan.requests && !plan.paced() && draw.one_in(2)) plan.length.reset();

  made.conditions.delay = draw.from(10us, 2ms);
  if (draw.one_in(3)) made.conditions.longest_segment = draw.from(8, 100);
  // A blocked HTTP/2 connection hides when its streams start, so that has tests of its own.
  if (!plan.http2 && draw.one_in(4))
    made.conditions.window = plan.message_size > 1000 ? 9000 : draw.from(50, 300);
  if (draw.one_in(4)) plan.drain = draw.from(1ms, 2 * plan.timeout);
  const bool is_healthy = draw.one_in(8);
  for (server_habits& server : made.servers) {
    server.fastest = latency / 2;
    server.slowest = latency * 3 / 2;
    server.longest_stall = 2 * plan.timeout;
    server.bad_status = draw.sometimes(0.5);
    server.too_many_requests = 0.3;
    server.large_body = draw.one_in(4) ? draw.sometimes(0.5) : 0;
    server.odd_framing = draw.sometimes(0.6);
  }
  draw_scripts(draw, made);
  if (made.speaks() != protocol::echo && draw.one_in(3)) draw_redirects(draw, made);
  if (made.speaks() != protocol::echo && plan.pipeline == 1 && draw.one_in(4))
    draw_streams(draw, made, length);
  for (server_habits& server : made.servers) {
    if (!is_healthy) draw_faults(draw, server, plan, length);
  }
  if (made.by_scenario && !made.has_streams() && draw.one_in(2)) draw_flow(draw, made);
  return made;
}

std::string describe(const trial& what) {
  const engine::plan& plan = what.plan;
  const auto ms = [](duration span) { return to_seconds(span) * 1000; };
  return fmt::format(
      "{} to {} origins{}; threads {}, connections {}, streams {}, pipeline {}, requests per connection {}; "
      "length {} ms, "
      "warm-up {} ms, requests {}; timeout {} ms{}; rate {}, stages {}; drain {} ms{}{}{}{}; expected "
      "statuses {}",
      std::array{"HTTP/1.1", "HTTP/2", "echo"}.at(static_cast<std::size_t>(what.speaks())), what.origins(),
      what.by_scenario ? std::array{", by a scenario", ", by a flow"}.at(what.by_flow ? 1 : 0) : "",
      plan.threads, plan.connections, plan.streams, plan.pipeline,
      static_cast<std::int64_t>(plan.requests_per_connection), ms(plan.length.value_or(duration{})),
      ms(plan.warmup), plan.requests.value_or(0), ms(plan.timeout), plan.abort_on_timeout ? ", aborting" : "",
      plan.rate, plan.stages.size(), ms(plan.drain), plan.follows_redirects ? "; follows redirects" : "",
      what.has_streams() ? "; streams" : "", what.has_tokens() ? " of a model" : "",
      what.expects_value ? " with an expectation" : "", what.expected_statuses);
}

}  // namespace cowrk::sim
