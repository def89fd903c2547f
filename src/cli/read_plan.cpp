#include "app/secrets.hpp"
#include "cli/common_flags.hpp"
#include "cli/load_flags.hpp"
#include "cli/read_body.hpp"
#include "cli/read_model.hpp"
#include "cli/read_streams.hpp"
#include "cli/read_tls.hpp"
#include "cli/read_udp.hpp"
#include "cli/read_views.hpp"
#include "client/quic_setup.hpp"
#include "net/address.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "workloads/targets/target.hpp"

namespace cowrk::cli {
namespace {

double parse_rate(std::string_view text) {
  const double rate = parse_per_second(text);
  if (rate > 1e9) fail("{} is too high; use at most 1G", quote(text));
  return rate;
}

double parse_positive_rate(std::string_view text) {
  const double rate = parse_rate(text);
  if (rate < 1e-6) fail("{} is too low; use a rate such as 0.5 or 10k", quote(text));
  return rate;
}

std::vector<engine::stage> parse_stages(std::string_view text) {
  std::vector<engine::stage> stages;
  for (const std::string_view stage : split(text, ',')) {
    const auto parts = split(stage, ':');
    if (parts.size() != 2) fail("{} is not a stage; write it like 10s:1k", quote(stage));
    stages.push_back({parse_duration(parts[0]), parse_rate(parts[1])});
  }
  return stages;
}

metrics::shard_id parse_shard(std::string_view text) {
  const auto parts = split(text, '/');
  const metrics::shard_id shard{parse_number<std::uint32_t>(parts.front()).value_or(0),
                                parse_number<std::uint32_t>(parts.back()).value_or(0)};
  if (parts.size() != 2 || shard.index < 1 || shard.index > shard.count) {
    fail("{} is not a shard; they run from 1/N to N/N", quote(text));
  }
  return shard;
}

void read_pacing(const arguments& given, engine::plan& plan) {
  given.read("stages", plan.stages, parse_stages);
  given.read("rate", plan.rate, plan.stages.empty() ? parse_positive_rate : parse_rate);
  plan.poisson = given.choice("arrival", {"uniform", "poisson"}, given.choice("dist", {"fixed", "exp"})) == 1;
  given.read("seed", plan.seed, parse_count);
  given.read("connect-rate", plan.connect_rate, parse_positive_rate);
  const bool paced = plan.paced() || given.has("find-rate") || given.has("replay");
  given.require(need::rate, paced, "a rate; add -R");
  if (paced && given.has("wrk-correction")) {
    fail("--wrk-correction cannot be used with a rate: latency from the due time already holds every stall");
  }

  if (plan.stages.empty()) return;
  duration staged{};
  double load = 0;
  double previous = plan.rate;
  for (const engine::stage& stage : plan.stages) {
    staged += stage.length;
    load += to_seconds(stage.length) * (std::exchange(previous, stage.rate) + stage.rate);
  }
  if (load == 0) fail("--stages: they send nothing; give a stage a length and a rate, like 10s:1k");
  if (!given.has("duration")) plan.length = staged;
}

void read_users(const arguments& given, engine::plan& plan) {
  given.each("users", [&](const std::string& text) {
    // A number alone is a step to it.
    const bool is_number = text.find(':') == std::string::npos;
    if (!is_number && given.has("requests"))
      fail("a ramp cannot be used with -n, since a thread without users could not send its share");
    plan.user_stages.clear();
    plan.connections = 0;
    duration staged{};
    for (std::string_view stage : is_number ? std::vector<std::string_view>{text} : split(text, ',')) {
      if (!is_number && stage.find(':') == std::string_view::npos)
        fail("{} is not a stage; write it like 30s:100", quote(stage));
      const duration length = is_number ? duration() : parse_duration(take_until(stage, ':'));
      const std::uint64_t users = count_between{0, 10'000'000}(stage);
      plan.user_stages.push_back({length, static_cast<double>(users)});
      plan.connections = std::max(plan.connections, users);
      staged += length;
    }
    if (plan.connections == 0) fail("no stage has a user; write them like 30s:100,1m:100,30s:0");
    if (staged > duration::zero()) plan.length = staged;
  });
}

void read_run(const arguments& given, engine::plan& plan) {
  read_users(given, plan);
  given.read("connections", plan.connections, count_between{1, 10'000'000});
  plan.threads = std::min(plan.threads, plan.connections);
  given.read("threads", plan.threads, count_between{1, 4096});
  if (plan.threads > plan.connections) {
    fail("--threads: {} threads need at least {} connections; raise -c or lower -t", plan.threads,
         plan.threads);
  }
  given.read("requests", plan.requests, count_between{1});
  if (plan.requests) plan.length.reset();
  given.read("duration", plan.length, parse_positive_duration);
  given.read("timeout", plan.timeout, parse_positive_duration);
  given.read("warmup", plan.warmup, parse_duration);
  given.read("drain", plan.drain, parse_duration);
  given.require_for("drain", plan.length || given.has("stages"),
                    "-d; with -n alone, a run waits for every response anyway");
  given.read("interval", plan.interval, parse_duration);
  if (plan.interval < std::chrono::milliseconds(10)) fail("--interval: it is too short; use at least 10ms");
  plan.abort_on_timeout = given.has("abort-on-timeout");
  plan.batch_latency = given.has("batch_latency");
  plan.wrk_correction = given.has("wrk-correction");
}

std::string parse_method(std::string_view word) {
  if (const std::optional<std::string> method = targets::method_named(word)) return *method;
  if (!word.empty() && is_digit(word.front())) {
    fail("{} is not a method; curl's -m is --timeout here, and h2load's -m is --streams", quote(word));
  }
  fail("{} is not a method; write it in capitals, like POST", quote(word));
}

void read_request(const arguments& given, engine::plan& plan) {
  if (given.has_any(topic::body)) plan.method = "POST";
  plan.follows_redirects = given.has("follow-redirects");
  plan.redirect_cookies = given.has("redirect-cookies");
  given.require_for("redirect-cookies", plan.follows_redirects, "--follow-redirects");
  given.read("method", plan.method, parse_method);
  given.each("header", [&](const std::string& line) { plan.fields.push_back(wire::parse_field(line)); });
  read_body(given, plan);
  given.each("auth", [&](const std::string& credentials) {
    if (credentials.find(':') == std::string::npos) fail("it has no colon; write it like user:password");
    if (wire::find_field(plan.fields, "authorization") != nullptr)
      fail("-H already sets Authorization; use only one");
    plan.fields.emplace_back("Authorization", wire::basic_credentials(credentials));
  });
  given.read("message-size", plan.message_size, size_between{1, std::uint64_t{1} << 30U});
  given.require_for("message-size", !plan.url.is_http(), "a tcp://, tls://, udp://, ws:// or wss:// URL");
  given.require(need::no_echo_url, !plan.url.is_raw_stream(),
                "an http://, https:// or udp:// URL, or a WebSocket's");
  for (const std::string_view name : {"body", "body-file"})
    given.refuse_together("message-size", name, "a message is either that body or filler");
  given.require(need::http_url, plan.url.is_http(), "an http:// or https:// URL");
  given.require(need::http_or_websocket_url, !plan.url.is_raw(),
                "an http:// or https:// URL, or a WebSocket's");
}

void read_expectations(const arguments& given, engine::plan& plan) {
  for (const std::string_view name : wire::expectation_names) {
    given.require_for(name, !plan.url.is_raw_stream(),
                      "an http:// or https:// URL; an echo is always compared");
    given.each(name, [&](const std::string& value) { plan.expected.add(name, value); });
  }
}

void read_http_version(const arguments& given, engine::plan& plan) {
  const std::size_t chosen = given.choice("http-version", {"1.1", "2", "3"});
  if (given.has("http-version") && chosen == 0 && given.has("grpc")) fail("--grpc needs HTTP/2 or HTTP/3");
  plan.http3 = given.has("http3") || chosen == 2;
  plan.http2 = given.has("http2") || chosen == 1 || (given.has("grpc") && !plan.http3);
  plan.zero_rtt = given.has("zero-rtt");
  given.require_for("zero-rtt", plan.http3, "--http3");
  given.require(need::no_http3, !plan.http3, "HTTP/1.1 or HTTP/2, since HTTP/3 runs on UDP");
}

void read_protocol(const arguments& given, engine::plan& plan) {
  given.read("pipeline", plan.pipeline, count_between{1, 65536});
  given.read("requests-per-connection", plan.requests_per_connection, count_between{1});
  if (given.has("no-keepalive")) {
    plan.requests_per_connection = 1;
    if (wire::find_field(plan.fields, "connection") == nullptr)
      plan.fields.emplace_back("Connection", "close");
    if (plan.pipeline > 1)
      fail("--pipeline cannot be used with --no-keepalive: it means one request a connection");
  }
  read_http_version(given, plan);
  given.read("streams", plan.streams, count_between{1, 65536});
  given.require_for("streams", plan.multiplexes() || plan.streams == 1 || given.has("http-version"),
                    "--http2 or --http3");
  // So that a sweep over the versions keeps the same number of requests open.
  if (!plan.multiplexes()) plan.connections *= std::exchange(plan.streams, 1);
  if (plan.follows_redirects && plan.pipeline > 1)
    fail("--pipeline cannot be used with --follow-redirects: each hop waits for the one before");
  if (plan.multiplexes() && plan.pipeline > 1)
    fail("--pipeline is for HTTP/1.1; with --http2, --http3 or --grpc use --streams");
}

void read_network(const arguments& given, client::network_options& network) {
  given.read("unix-socket", network.unix_socket, net::address::of_unix_socket);
  given.read("connect-to", network.connect_to, net::parse_host_port);
  given.each("proxy", [&](const std::string& text) {
    network.proxy = net::parse_url(net::is_absolute_url(text) ? text : "http://" + text);
    if (network.proxy->scheme != "http") fail("only http:// proxies are supported");
  });
  given.each("bind", [&](const std::string& text) {
    for (const std::string_view literal : split(text, ',')) {
      net::require_local_address(network.bind.emplace_back(net::address::of_ip(std::string(literal))));
    }
  });
  if (given.has("ipv4")) network.family = AF_INET;
  if (given.has("ipv6")) network.family = AF_INET6;
  network.all_addresses = given.has("all-addresses");
}

void read_timestamps(const arguments& given, engine::plan& plan) {
  io::executor_options& executor = plan.executor;
  given.require_for("kernel-timestamps", !plan.multiplexes(), "HTTP/1.1, since streams share packets");
  given.require_for("kernel-timestamps", executor.kind <= io::executor_kind::epoll,
                    "an io_uring or epoll executor");
  executor.kernel_timestamps = given.has("kernel-timestamps");
}

/// The answers to many streams come in bursts, which one large read takes with less work than several small
/// ones. Each connection then holds a buffer of its own, so this is only for a few of them.
void size_reads_for_streams(const arguments& given, engine::plan& plan) {
  if (!plan.http2 || plan.streams < 8 || plan.connections > 64 * plan.threads) return;
  if (given.has("recv-buffer") || given.has("recv")) return;
  plan.executor.recv_buffer = 65536;
  plan.executor.multishot = false;
}

}  // namespace

engine::plan read_plan(const arguments& given) {
  if (given.operands.empty()) fail("no URL; give one, like http://127.0.0.1:8080/, or try --self or --help");
  engine::plan plan;
  plan.url = net::parse_url(given.operands.front());
  plan.shown_url = app::mask_urls(given.operands.front());
  given.refuse_conflicts();
  given.require(need::no_udp_url, !plan.url.is_udp(), "another URL than udp://");
  read_run(given, plan);
  read_pacing(given, plan);
  read_request(given, plan);
  read_expectations(given, plan);
  read_grouping(given, plan);
  read_protocol(given, plan);
  read_streams(given, plan);
  read_model_defaults(given, plan);
  read_network(given, plan.network);
  read_tls(given, plan.network.tls);
  given.read("shard", plan.shard, parse_shard);
  plan.pin = read_pinning(given);
  plan.executor = read_executor(given, plan.threads);
  if (plan.url.is_udp()) require_datagrams(given, plan);
  given.require_for("unix-socket", plan.executor.kind != io::executor_kind::xdp,
                    "another executor than xdp, which has only TCP");
  if (plan.http3 && plan.executor.kind == io::executor_kind::xdp)
    fail("--http3 needs another executor than xdp, which has only TCP");
  if (plan.http3) client::make_quic_client(plan);
  read_timestamps(given, plan);
  size_reads_for_streams(given, plan);
  if (plan.executor.kind == io::executor_kind::blocking) {
    fail("--executor blocking is for cowrk-serve only; choose uring, epoll, poll or select");
  }
  return plan;
}

}  // namespace cowrk::cli
