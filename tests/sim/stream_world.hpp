#pragma once

#include "analysis/checks.hpp"
#include "engine/run.hpp"
#include "sim/http2_frames.hpp"
#include "support/catch.hpp"
#include "support/client_rig.hpp"
#include "wire/websocket/frames.hpp"
#include "wire/websocket/upgrade.hpp"
#include "workloads/fixed/fixed_workload.hpp"

// A run against a server of streams or WebSockets whose every delay is set.
namespace cowrk::simulated_streams_test {

using namespace std::chrono_literals;
namespace h2 = sim::h2;
using client::reply_kind;
using test::counts;
using test::counts_of;

/// Bytes of the body, so long after the request. Empty ones end it.
using script = std::vector<std::pair<duration, std::string>>;

inline script every(duration gap, int times, const std::string& bytes) {
  script parts;
  for (int i = 1; i <= times; ++i) parts.emplace_back(gap * i, bytes);
  return parts;
}

inline std::string literal_field(std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}{}{}", '\0', static_cast<char>(name.size()), name,
                     static_cast<char>(value.size()), value);
}

struct world {
  explicit world(reply_kind kind, bool http2 = GENERATE(false, true)) {
    plan.url = net::parse_url("http://127.0.0.1:8000");
    plan.connections = plan.threads = 1;
    plan.replies.are = kind;
    plan.http2 = http2;
  }

  /// `answer` gives the script for each request, by its number.
  metrics::run_result run(const std::function<script(int)>& answer) {
    const bool like_io_uring = GENERATE(false, true);
    plan.executor.factory = [&](const io::executor_options& options) {
      auto loop =
          std::make_unique<sim::executor>(options, 1, sim::network_conditions{.delay = {}}, like_io_uring);
      auto host = std::make_unique<test::scripted_host>();
      host->script = [&](test::conversation& with) { serve(with, answer); };
      loop->net.hosts.push_back(std::move(host));
      return loop;
    };
    engine::run_observer quiet;
    engine::run_outcome outcome = engine::run(plan, *fixed::make_fixed_workload(), quiet);
    CHECK(outcome.failure.empty());
    return std::move(outcome.result);
  }
  metrics::run_result run(const script& parts) {
    return run([&](int /*number*/) { return parts; });
  }

  engine::plan plan;
  std::string content_type = "text/event-stream";
  /// What the server sends on each WebSocket, so long after its upgrade.
  script unprompted;
  /// The same, but these bytes are not made into frames.
  script unprompted_bytes;
  duration upgrade_time{};
  int openings = 0;

 private:
  void serve(test::conversation& with, const std::function<script(int)>& answer) {
    if (plan.http2 && with.handled == 0) {
      with.client.write(h2::greeting(100));
      with.handled = h2::preface_size;
    }
    while (with.handled < with.arrived().size()) {
      const std::string_view input = with.arrived().substr(with.handled);
      with.handled +=
          plan.http2 ? h2::frame_head_size + h2::from_big_endian(input.substr(0, 3)) : input.size();
      if (plan.http2 && input[3] != h2::headers) continue;
      const std::uint32_t stream = plan.http2 ? h2::from_big_endian(input.substr(5, 4)) : 0;
      if (plan.url.is_websocket() && input.starts_with("GET")) {
        send_later(with, upgrade_time,
                   fmt::format("HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: "
                               "upgrade\r\nSec-WebSocket-Accept: {}\r\n\r\n",
                               wire::accept_key_for(wire::list_items(input, "sec-websocket-key").at(0))));
        ++openings;
        for (const auto& [delay, bytes] : unprompted) send_later(with, delay, framed(bytes, 0));
        for (const auto& [delay, bytes] : unprompted_bytes) send_later(with, delay, bytes);
        if (!plan.receives_only) continue;
      } else if (!plan.url.is_websocket()) {
        with.client.write(head(stream));
      }
      for (const auto& [delay, bytes] : answer(requests_++)) send_later(with, delay, framed(bytes, stream));
    }
  }

  static void send_later(test::conversation& with, duration delay, const std::string& bytes) {
    with.client.net.after(delay, [&client = with.client, bytes] { client.write(bytes); });
  }

  [[nodiscard]] std::string head(std::uint32_t stream) const {
    if (!plan.http2)
      return "HTTP/1.1 200 OK\r\nContent-Type: " + content_type + "\r\nTransfer-Encoding: chunked\r\n\r\n";
    return h2::frame(
        h2::headers, h2::end_headers, stream,
        "\x88" + literal_field("content-type", plan.replies.method ? "application/grpc" : content_type));
  }

  [[nodiscard]] std::string framed(const std::string& bytes, std::uint32_t stream) const {
    if (plan.url.is_websocket()) {
      std::string frame;
      wire::append_frame(frame, bytes.empty() ? wire::opcode::close : wire::opcode::text, bytes);
      return frame;
    }
    if (!plan.http2) return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
    if (bytes.empty() && plan.replies.method)
      return h2::frame(h2::headers, h2::end_headers | h2::end_stream, stream,
                       literal_field("grpc-status", "0"));
    return h2::frame(h2::data, bytes.empty() ? h2::end_stream : 0, stream, bytes);
  }

  int requests_ = 0;
};

/// The count, the least, the most and the sum, in milliseconds.
inline std::vector<double> shape(const metrics::histogram& samples) {
  return {static_cast<double>(samples.count()), static_cast<double>(samples.min()) / 1000,
          static_cast<double>(samples.max()) / 1000, samples.sum() / 1000};
}

using figures = std::vector<double>;

inline bool passes(const metrics::run_result& result, std::string_view check) {
  return analysis::apply_checks(analysis::parse_checks(check), result).front().passed();
}

}  // namespace cowrk::simulated_streams_test
