// What a seed stands for.

#include <fmt/format.h>

#include "sim/trial.hpp"

namespace cowrk::sim {
namespace {

using namespace std::chrono_literals;

struct dice {
  random_source random;

  bool one_in(std::uint64_t count) { return random() % count == 0; }
  std::uint64_t from(std::uint64_t lowest, std::uint64_t highest) {
    return lowest + random() % (highest - lowest + 1);
  }
  duration from(duration shortest, duration longest) {
    return duration(random.between(shortest.count(), longest.count()));
  }
  /// Most faults are off in any one trial, so that those that are on have room to meet.
  double sometimes(double most) { return one_in(3) ? random.fraction() * most : 0; }
};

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
    plan.body = std::make_shared<const std::string>(plan.message_size, 'b');
    if (plan.pipeline == 1 && draw.one_in(5)) made.servers.resize(draw.from(2, 3));
    made.by_scenario = plan.pipeline == 1 && made.servers.size() == 1 && draw.one_in(6);
  }
  for (server_habits& server : made.servers) server = {.speaks = speaks, .message_size = plan.message_size};
}

/// `capacity` is how many requests a second the users can make.
void draw_pacing(dice& draw, trial& made, duration length, double capacity) {
  engine::plan& plan = made.plan;
  if (made.by_scenario || draw.one_in(2)) return;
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
  const bool is_healthy = draw.one_in(8);
  for (server_habits& server : made.servers) {
    server.fastest = latency / 2;
    server.slowest = latency * 3 / 2;
    server.longest_stall = 2 * plan.timeout;
    server.bad_status = draw.sometimes(0.5);
    server.large_body = draw.one_in(4) ? draw.sometimes(0.5) : 0;
    server.odd_framing = draw.sometimes(0.6);
    if (!is_healthy) draw_faults(draw, server, plan, length);
  }
  return made;
}

std::string describe(const trial& what) {
  const engine::plan& plan = what.plan;
  const auto ms = [](duration span) { return to_seconds(span) * 1000; };
  return fmt::format(
      "{} to {} origins{}; threads {}, connections {}, streams {}, pipeline {}, requests per connection {}; "
      "length {} ms, "
      "warm-up {} ms, requests {}; timeout {} ms{}; rate {}, stages {}",
      std::array{"HTTP/1.1", "HTTP/2", "echo"}.at(static_cast<std::size_t>(what.speaks())),
      what.servers.size(), what.by_scenario ? ", by a scenario" : "", plan.threads, plan.connections,
      plan.streams, plan.pipeline, static_cast<std::int64_t>(plan.requests_per_connection),
      ms(plan.length.value_or(duration{})), ms(plan.warmup), plan.requests.value_or(0), ms(plan.timeout),
      plan.abort_on_timeout ? ", aborting" : "", plan.rate, plan.stages.size());
}

}  // namespace cowrk::sim
