// What each response costs outside the kernel.

#include <cowrk/random.hpp>

#include "metrics/histogram.hpp"
#include "micro/meter.hpp"
#include "wire/response_reader.hpp"

namespace cowrk::bench {
namespace {

void head_parsing(benchmark::State& state) {
  std::string response =
      "HTTP/1.1 200 OK\r\nServer: nginx\r\nDate: Tue, 01 Jan 2030 00:00:00 GMT\r\nContent-Type: text/html\r\n"
      "Content-Length: 2\r\nLast-Modified: Tue, 01 Jan 2030 00:00:00 GMT\r\nConnection: keep-alive\r\n"
      "Accept-Ranges: bytes\r\nETag: \"5e0be100-2\"\r\nX-Request-Id: 0\r\n\r\nok";
  // A new request id leaves the cached verdict standing; a new status needs the parser.
  const std::array<std::size_t, 3> places{response.size() - 1, response.size() - 7, 11};
  char& changing = response[places.at(static_cast<std::size_t>(state.range(0)))];
  state.SetLabel(std::array{"the same head", "another value", "another status"}.at(
      static_cast<std::size_t>(state.range(0))));
  unsigned serial = 0;
  wire::head_cache cache;
  wire::response_reader reader(cache);
  for (meter turns(state); turns.next();) {
    changing = static_cast<char>('0' + ++serial % 4);
    std::string_view input = response;
    if (reader.read_repeats(input, false, 1) == 0) reader.read(input, false, nullptr);
    if (!input.empty()) state.SkipWithError("the response was not read");
  }
}
BENCHMARK(head_parsing)->DenseRange(0, 2);

void histogram_recording(benchmark::State& state) {
  metrics::histogram latency;
  random_source random(1);
  for (meter turns(state); turns.next();) latency.record(random() % 100'000);
  benchmark::DoNotOptimize(latency);
}
BENCHMARK(histogram_recording);

}  // namespace
}  // namespace cowrk::bench
