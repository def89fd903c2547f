#include "report/wrk_layout.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/format.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

/// Every cell has room for a unit of two letters, so that the decimal points line up.
std::string cell(std::string figure, int width) {
  const std::size_t letters = figure.size() - 1 - figure.find_last_of("0123456789");
  return fmt::format("{:>{}}", figure.append(2 - letters, ' '), width);
}

std::string statistics_row(std::string_view name, const metrics::histogram& samples,
                           std::string (*format)(double)) {
  return fmt::format("    {:<10}{}{}{}{:8.2f}%\n", name, cell(format(samples.mean()), 8),
                     cell(format(samples.stdev()), 10), cell(format(static_cast<double>(samples.max())), 9),
                     samples.share_within_stdev() * 100);
}

std::string percentile_cell(const metrics::histogram& samples, double percent) {
  return cell(format_microseconds(static_cast<double>(samples.percentile(percent))), 10);
}

std::string wrk_distribution(const metrics::histogram& latency) {
  std::string text = "  Latency Distribution\n";
  for (const int percent : {50, 75, 90, 99})
    text += fmt::format("{:7}%{}\n", percent, percentile_cell(latency, percent));
  return text;
}

std::string wrk2_distribution(const metrics::histogram& latency, std::string_view title) {
  std::string text = fmt::format("  Latency Distribution (HdrHistogram - {})\n", title);
  for (const double percent : {50.0, 75.0, 90.0, 99.0, 99.9, 99.99, 99.999, 100.0}) {
    text += fmt::format("{:7.3f}%{}\n", percent, percentile_cell(latency, percent));
  }
  text += "\n  Detailed Percentile spectrum:\n       Value   Percentile   TotalCount 1/(1-Percentile)\n\n";
  for (const spectrum_point& point : percentile_spectrum(latency)) {
    const std::string odds = point.percent < 100 ? fmt::format("{:.2f}", 100 / (100 - point.percent)) : "inf";
    text += fmt::format("{:12.3f} {:12.6f} {:12} {:>12}\n", static_cast<double>(point.value) / 1000,
                        point.percent / 100, point.count, odds);
  }
  text += fmt::format("#[Mean    = {:12.3f}, StdDeviation   = {:12.3f}]\n", latency.mean() / 1000,
                      latency.stdev() / 1000);
  text += fmt::format("#[Max     = {:12.3f}, Total count    = {:12}]\n",
                      static_cast<double>(latency.max()) / 1000, latency.count());
  text += fmt::format("#[Buckets = {:12}, SubBuckets     = {:12}]\n", metrics::histogram::row_count - 1,
                      2 * metrics::histogram::row_size);
  return text + std::string(58, '-') + '\n';
}

}  // namespace

std::vector<spectrum_point> percentile_spectrum(const metrics::histogram& samples) {
  std::vector<spectrum_point> points;
  double percent = 0;
  std::uint64_t seen = 0;
  for (const metrics::histogram::bucket& entry : samples.buckets()) {
    seen += entry.count;
    while (percent <= 100 * static_cast<double>(seen) / static_cast<double>(samples.count())) {
      points.push_back({percent, entry.value, seen});
      if (seen == samples.count() || percent > 100 - 1e-9) break;
      percent += 100 / (5 * std::exp2(std::floor(std::log2(100 / (100 - percent))) + 1));
    }
  }
  if (seen > 0) points.push_back({100, samples.max(), seen});
  return points;
}

std::string format_banner(std::string_view length, std::string_view url, std::uint64_t threads,
                          std::uint64_t connections) {
  return fmt::format("Running {} test @ {}\n  {} threads and {} connections\n", length, printable(url),
                     threads, connections);
}

std::string format_wrk_report(const metrics::run_result& result, const text_options& options) {
  std::string text = "  Thread Stats   Avg      Stdev     Max   +/- Stdev\n";
  text += statistics_row("Latency", result.latency, format_microseconds);
  text += statistics_row("Req/Sec", result.thread_rate, format_metric);
  if (options.distribution) {
    text += result.paced ? wrk2_distribution(result.latency, "Recorded Latency")
                         : wrk_distribution(result.latency);
  }
  if (options.uncorrected && result.paced) {
    text +=
        '\n' + wrk2_distribution(result.uncorrected_latency,
                                 "Uncorrected Latency (measured without taking delayed starts into account)");
  }

  const metrics::error_counts& errors = result.errors;
  text += fmt::format("  {} requests in {}, {}B read\n", result.requests.responses,
                      format_microseconds(result.duration_s * 1e6),
                      format_binary(static_cast<double>(result.bytes_read)));
  if (errors.of_sockets() > 0) {
    text += fmt::format("  Socket errors: connect {}, read {}, write {}, timeout {}\n", errors.connect,
                        errors.read, errors.write, errors.timeout);
  }
  if (errors.status > 0) text += fmt::format("  Non-2xx or 3xx responses: {}\n", errors.status);
  if (errors.expectation > 0) text += fmt::format("  Unexpected responses: {}\n", errors.expectation);
  if (errors.exception > 0) text += fmt::format("  Exceptions: {}\n", errors.exception);
  if (result.requests.renewals > 0) text += fmt::format("  Renewals: {}\n", result.requests.renewals);
  text += fmt::format("Requests/sec: {:9.2f}\n", result.rate());
  return text + fmt::format("Transfer/sec: {:>10}B\n", format_binary(result.per_second(result.bytes_read)));
}

}  // namespace cowrk::report
