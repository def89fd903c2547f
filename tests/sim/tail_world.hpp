#pragma once

#include <cmath>

#include "analysis/tail/findings.hpp"
#include "engine/run.hpp"
#include "sim/http2_frames.hpp"
#include "support/client_rig.hpp"
#include "text/strings.hpp"
#include "workloads/targets/request_set.hpp"

// A run against a simulated server whose latency is chance, but for the causes that a test plants.
namespace cowrk::simulated_tail_test {

using namespace std::chrono_literals;

/// What the server knows of a request, and what it is going to answer.
struct exchange {
  /// From the start of the simulation.
  duration now{};
  /// Empty over HTTP/2.
  std::string path;
  std::size_t origin = 0;
  int connection = 0;
  /// How many requests its connection has had before.
  std::uint64_t nth = 0;
  std::uint64_t node = 0;

  duration takes{};
  /// After the head.
  duration body_takes{};
  unsigned status = 200;
  std::size_t body_size = 0;
  wire::field_list fields;

  /// Nothing leaves the server from `from` on, for so long.
  void pause(duration from, duration length) {
    if (now + takes >= from && now + takes < from + length) takes += from + length - std::max(now, from);
  }
  void pause_every(duration period, duration length) {
    pause((now + takes - period / 2) / period * period + period / 2, length);
  }
};

struct tail_world {
  enum class spread : std::uint8_t { uniform, exponential, lognormal, heavy, two_speeds, constant };

  /// The seed draws the connections, the pace, the number of backends and the spread of the latency.
  explicit tail_world(std::uint64_t seed) : dice(seed, {7}) {
    plan.url = net::parse_url("http://127.0.0.1:8000");
    plan.seed = seed;
    plan.threads = 1;
    plan.connections = pick<std::uint64_t>({4, 10, 10, 32});
    plan.timeout = 60s;
    nodes = pick<std::uint64_t>({3, 5, 20});
    shape = pick({spread::uniform, spread::exponential, spread::lognormal});
    takes_nodes_in_turn = pick({false, true});
    // About 3,000 requests either way.
    plan.length = 10s;
    usual = 3ms * plan.connections;
    if (pick({false, true})) {
      plan.rate = 300;
      plan.poisson = pick({false, true});
      usual = 2ms;
    }
  }

  template <class Value>
  Value pick(std::initializer_list<Value> choices) {
    return choices.begin()[dice() % choices.size()];
  }

  metrics::run_result run() {
    const auto list = std::make_shared<targets::target_store>();
    for (std::size_t i = 0; i < paths.size(); ++i)
      list->add({"GET", fmt::format("http://127.0.0.1:{}{}", 8000 + i % origins, paths[i]), "", i + 1});
    plan.executor.factory = [this](const io::executor_options& options) { return make_loop(options); };
    const auto work = targets::make_request_workload(
        plan, {.targets = list, .text = {placeholders::all}, .random_order = true});
    work->adapt(plan);
    engine::run_observer quiet;
    engine::run_outcome outcome = engine::run(plan, *work, quiet);
    if (!outcome.failure.empty()) throw setup_error(outcome.failure);
    outcome.result.findings = analysis::explain_tail(outcome.result);
    return std::move(outcome.result);
  }

  random_source dice;
  engine::plan plan;
  std::vector<std::string> paths{"/", "/cart", "/items/{{seq}}", "/search?q={{seq}}", "/about"};
  std::size_t origins = 1;
  std::uint64_t nodes = 1;
  bool takes_nodes_in_turn = false;
  spread shape = spread::uniform;
  duration usual{};
  /// Each way.
  duration delay = 50us;
  std::function<void(exchange&)> plant = [](exchange& /*each*/) {};

 private:
  struct server_state {
    std::uint64_t requests = 0;
    std::map<int, std::uint64_t> served;
    std::map<int, time_point> free_at;
  };

  std::unique_ptr<io::executor> make_loop(const io::executor_options& options) {
    auto loop = std::make_unique<sim::executor>(options, plan.seed * 100 + plan.shard.index,
                                                sim::network_conditions{.delay = delay}, plan.seed % 2 == 0);
    const auto state = std::make_shared<server_state>();
    for (std::size_t origin = 0; origin < origins; ++origin) {
      auto host = std::make_unique<test::scripted_host>();
      host->script = [this, state, origin, born = loop->now()](test::conversation& with) {
        serve(with, *state, origin, born);
      };
      loop->net.hosts.push_back(std::move(host));
    }
    return loop;
  }

  [[nodiscard]] duration draw_time(random_source& random) const {
    const double u = 1 - random.fraction();
    double factor = 1;
    if (shape == spread::uniform) factor = 0.5 + u;
    if (shape == spread::exponential) factor = -std::log(u);
    if (shape == spread::lognormal)
      factor = std::exp(0.6 * std::sqrt(-2 * std::log(u)) * std::cos(6.2831853 * random.fraction()));
    if (shape == spread::heavy) factor = std::min(0.3 / std::pow(u, 1 / 1.3), 300.0);
    if (shape == spread::two_speeds) factor = u < 0.04 ? 24 : 0.04;
    return from_seconds(factor * to_seconds(usual));
  }

  exchange answer(sim::link& client, server_state& state, std::string_view path, std::size_t origin,
                  time_point born) {
    random_source& random = client.net.random;
    exchange made{client.net.now() - born,
                  std::string(path),
                  origin,
                  client.id,
                  state.served[client.id]++,
                  (takes_nodes_in_turn ? state.requests++ : random()) % nodes,
                  draw_time(random)};
    made.body_size = random() % 3000;
    made.status = random() % 10 == 0 ? 201 : 200;
    plant(made);
    made.fields.insert(made.fields.end(), {{"server", "model"},
                                           {"date", std::to_string((made.now + made.takes) / 1s)},
                                           {"x-request-id", fmt::format("{:x}", random())},
                                           {"x-node", fmt::format("node-{}", made.node)},
                                           {"x-cache", random() % 4 == 0 ? "MISS" : "HIT"},
                                           {"x-took", fmt::format("{}ms", made.takes / 1ms)}});
    if (random() % 8 == 0) made.fields.emplace_back("age", std::to_string(random() % 5));
    return made;
  }

  void serve(test::conversation& with, server_state& state, std::size_t origin, time_point born) {
    namespace h2 = sim::h2;
    if (plan.http2 && with.handled == 0) {
      with.client.write(h2::greeting(100));
      with.handled = h2::preface_size;
    }
    while (with.handled < with.arrived().size()) {
      std::string_view input = with.arrived().substr(with.handled);
      with.handled += plan.http2 ? h2::frame_head_size + h2::from_big_endian(input.substr(0, 3))
                                 : input.find("\r\n\r\n") + 4;
      if (plan.http2 && input[3] != h2::headers) continue;
      const std::uint32_t stream = plan.http2 ? h2::from_big_endian(input.substr(5, 4)) : 0;
      take_until(input, ' ');
      const exchange made =
          answer(with.client, state, plan.http2 ? "" : take_until(input, ' '), origin, born);
      std::string head =
          plan.http2 ? "\x08\x03" + std::to_string(made.status)
                     : fmt::format("HTTP/1.1 {} OK\r\nContent-Length: {}\r\n", made.status, made.body_size);
      for (const auto& [name, value] : made.fields) {
        head += plan.http2 ? fmt::format("{}{}{}{}{}", '\0', static_cast<char>(name.size()), name,
                                         static_cast<char>(value.size()), value)
                           : fmt::format("{}: {}\r\n", name, value);
      }
      std::string body(made.body_size, 'x');
      if (plan.http2) {
        head = h2::frame(h2::headers, h2::end_headers, stream, head);
        body = h2::frame(h2::data, h2::end_stream, stream, body);
      } else {
        head += "\r\n";
      }
      if (made.body_takes == duration::zero()) head += std::exchange(body, {});

      // The answers of a pipeline keep their order.
      time_point& free_at = state.free_at[with.client.id];
      const time_point when =
          std::max(with.client.net.now() + made.takes, plan.http2 ? time_point() : free_at);
      free_at = when + made.body_takes;
      with.client.net.at(when, [&client = with.client, head] { client.write(head); });
      if (!body.empty()) with.client.net.at(free_at, [&client = with.client, body] { client.write(body); });
    }
  }
};

/// "header x-node: node-2", "pause" and so on.
inline std::string name_of(const metrics::tail_finding& found) {
  const std::string_view kind = metrics::finding_kind_names.at(static_cast<std::size_t>(found.kind));
  return std::string(trim(fmt::format("{} {}{}{}", kind, found.name,
                                      found.name.empty() || found.value.empty() ? "" : ": ", found.value)));
}

inline std::vector<std::string> names_in(const metrics::run_result& result) {
  std::vector<std::string> names(result.findings.size());
  std::ranges::transform(result.findings, names.begin(), name_of);
  return names;
}

using names = std::vector<std::string>;

}  // namespace cowrk::simulated_tail_test
