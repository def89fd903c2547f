// What each response costs outside the kernel.

#include <cowrk/random.hpp>

#include "bare/http2_replies.hpp"
#include "metrics/histogram.hpp"
#include "micro/meter.hpp"
#include "wire/http1/response_reader.hpp"
#include "wire/http2/session.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::bench {
namespace {

/// Counts an API's responses: with each scanner, fastest first, and then with the reference parser alone.
void response_framing(benchmark::State& state) {
  const auto index = static_cast<std::size_t>(state.range(0));
  const bool scans = index < wire::head_scanners().size();
  state.SetLabel(scans ? "scanner" : "Beast");
  wire::response_reader reader(scans ? wire::head_scanners()[index] : nullptr);
  bare::reply_ring replies(static_cast<bare::style>(state.range(1)), 100, 300);
  const wire::status_set usual = wire::statuses(0, 399);
  for (meter turns(state); turns.next();) {
    std::size_t one = 1;
    std::string_view input = replies.take(one);
    if (reader.read_run(input, false, 1, usual) == 0) reader.read(input, false, nullptr);
    if (!input.empty()) state.SkipWithError("the response was not read");
  }
}
BENCHMARK(response_framing)
    ->ArgNames({"parser", "style"})
    ->ArgsProduct({benchmark::CreateDenseRange(0, static_cast<int>(wire::head_scanners().size()), 1),
                   {1, 2}});

/// One request through an HTTP/2 session, and an API's response to it.
void http2_exchange(benchmark::State& state) {
  struct listener final : wire::stream_listener {
    void on_first_byte(wire::request_stream& /*stream*/) override {}
    void on_answered(wire::request_stream& /*stream*/) override {}
    void on_closed(wire::request_stream& /*stream*/) override {}
  } nobody;
  wire::request_batch batch;
  wire::request_writer writer(batch, "GET");
  writer.end_target("/items");
  writer.add_field("Host", "localhost");
  writer.finish();
  const std::vector<bare::http2_reply> replies = bare::http2_replies();
  wire::request_stream stream;
  wire::h2_session session(nobody, false);
  std::string bytes;
  wire::h2::append_frame(bytes, wire::h2::frame_type::settings, 0, 0, "");
  session.receive(bytes);
  std::size_t count = 0;
  for (meter turns(state); turns.next();) {
    session.submit(stream, batch, batch.requests[0]);
    bytes.clear();
    session.produce(bytes);
    bytes.clear();
    const auto& [block, body] = replies[count++ % replies.size()];
    const auto id = static_cast<std::uint32_t>(stream.id);
    wire::h2::append_frame(bytes, wire::h2::frame_type::headers, wire::h2::flag::end_headers, id, block);
    wire::h2::append_frame(bytes, wire::h2::frame_type::data, wire::h2::flag::end_stream, id, body);
    session.receive(bytes);
    if (stream.answered) continue;
    state.SkipWithError("the response was not read");
    break;
  }
}
BENCHMARK(http2_exchange);

void histogram_recording(benchmark::State& state) {
  metrics::histogram latency;
  random_source random(1);
  for (meter turns(state); turns.next();) latency.record(random() % 100'000);
  benchmark::DoNotOptimize(latency);
}
BENCHMARK(histogram_recording);

}  // namespace
}  // namespace cowrk::bench
