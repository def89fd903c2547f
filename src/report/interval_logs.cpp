#include "report/interval_logs.hpp"

#include <fmt/format.h>

#include "text/strings.hpp"

namespace cowrk::report {
namespace {

std::string csv_server_cells(const metrics::server_use& used) {
  if (!used.is_measured()) return ",,,,";
  return fmt::format(",{},{:.4f},{},{}",
                     used.cpu_per_request_us > 0 ? fmt::format("{:.3f}", used.cpu_per_request_us) : "",
                     used.cpu, used.peak_memory_bytes, used.context_switches);
}

}  // namespace

std::string csv_latency_header() { return ",min_us,mean_us,p50_us,p75_us,p90_us,p99_us,p99.9_us,max_us"; }

std::string csv_latency_cells(const metrics::histogram& latency) {
  // Empty cells, since a zero would be a latency that nobody measured.
  if (latency.count() == 0) return ",,,,,,,,";
  return fmt::format(",{},{:.1f},{},{},{},{},{},{}", latency.min(), latency.mean(), latency.percentile(50),
                     latency.percentile(75), latency.percentile(90), latency.percentile(99),
                     latency.percentile(99.9), latency.max());
}

std::string csv_header(bool with_server) {
  return fmt::format(
      "t_s,responses,errors,per_second,bytes_read{}{}\n", csv_latency_header(),
      with_server ? ",server.cpu_per_request_us,server.cpu,server.peak_memory_bytes,server.context_switches"
                  : "");
}

std::string csv_row(const metrics::interval& span, bool with_server) {
  return fmt::format("{:.3f},{},{},{:.2f},{}{}{}\n", span.end_s, span.responses, span.errors, span.rate(),
                     span.bytes_read, csv_latency_cells(span.latency.unpack()),
                     with_server ? csv_server_cells(span.server) : "");
}

std::string hdr_log_header(double started_at) {
  return fmt::format(
      "#[Histogram log format version 1.3]\n"
      "#[Values are microseconds; Interval_Max is milliseconds]\n"
      "#[StartTime: {0:.3f} (seconds since epoch)]\n"
      "#[BaseTime: {0:.3f} (seconds since epoch)]\n"
      "\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\",\"Interval_Compressed_Histogram\"\n",
      started_at);
}

std::string hdr_log_row(const metrics::interval& span) {
  const metrics::histogram latency = span.latency.unpack();
  return fmt::format("{:.3f},{:.3f},{:.3f},{}\n", std::max(span.start_s(), 0.0), span.length_s,
                     static_cast<double>(latency.max()) / 1000, to_base64(metrics::encode(latency)));
}

}  // namespace cowrk::report
