#include "metrics/model_speeds.hpp"

#include "metrics/figures.hpp"

namespace cowrk::metrics {

model_speeds speeds_of(const run_result& run) {
  const auto read = [&](std::string_view name) { return figure_named(name).value_of(run); };
  // An answer that is not streamed has no tpot, and its user waits for all of it.
  const bool is_streamed = run.tpot.count() > 0;
  const double tokens = is_streamed ? 1 : run.output_length.sum();
  const double time_us = is_streamed ? read("tpot.mean") : 1e6 * run.answers_s;
  return {read("llm.tokens_per_second"),
          time_us > 0 ? 1e6 * tokens / time_us : 0,
          read("ttft.p50"),
          read("ttft.p99"),
          read("tpot.p50"),
          read("tpot.p99")};
}

}  // namespace cowrk::metrics
