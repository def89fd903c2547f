// What each response costs outside the kernel.

#include <cowrk/random.hpp>

#include "bare/replies.hpp"
#include "metrics/histogram.hpp"
#include "micro/meter.hpp"
#include "wire/http1/response_reader.hpp"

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

void histogram_recording(benchmark::State& state) {
  metrics::histogram latency;
  random_source random(1);
  for (meter turns(state); turns.next();) latency.record(random() % 100'000);
  benchmark::DoNotOptimize(latency);
}
BENCHMARK(histogram_recording);

}  // namespace
}  // namespace cowrk::bench
