#include "report/prometheus_text.hpp"

#include <fmt/format.h>

#include <array>

#include "metrics/table.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

constexpr std::array<std::uint64_t, 18> bucket_bounds_us{
    50,     100,     250,     500,     1000,      2500,      5000,      10'000,     25'000,
    50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 60'000'000};

std::string label(std::string_view name, std::string_view value) {
  std::string escaped;
  for (const char c : printable(value)) escaped.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
  return fmt::format(R"({}="{}")", name, escaped);
}

/// The series of one value of the label "step".
struct step_series {
  explicit step_series(const metrics::tally& seen)
      : status(seen.status), count(seen.latency.count()), sum_us(seen.latency.sum()) {
    std::uint64_t without_status = seen.requests.responses;
    for (const auto& [code, responses] : status) without_status -= responses;
    if (without_status > 0) status[0] = without_status;
    for (const metrics::histogram::bucket& entry : seen.latency.buckets()) {
      for (std::size_t i = 0; i < below.size(); ++i)
        below[i] += metrics::histogram::highest_in(entry.index) <= bucket_bounds_us[i] ? entry.count : 0;
    }
  }

  void subtract(const step_series& part) {
    for (const auto& [code, responses] : part.status) status[code] -= responses;
    for (std::size_t i = 0; i < below.size(); ++i) below[i] -= part.below[i];
    count -= part.count;
    sum_us -= part.sum_us;
  }

  metrics::status_counts status;
  std::array<std::uint64_t, bucket_bounds_us.size()> below{};
  std::uint64_t count;
  double sum_us;
};

class exposition {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = fmt::format("cowrk_{}", name);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }

  template <class Number>
  void sample(Number value, const std::vector<std::string>& labels = {}, std::string_view suffix = {}) {
    text += labels.empty() ? fmt::format("{}{} {}\n", name_, suffix, value)
                           : fmt::format("{}{}{{{}}} {}\n", name_, suffix, join(labels, ","), value);
  }

  void counter(std::string_view name, std::string_view help, std::uint64_t value) {
    family(name, "counter", help);
    sample(value);
  }

  std::string text;

 private:
  std::string name_;
};

/// What belongs to no step has an empty name, so that the series add up to the whole.
void add_steps(exposition& page, const metrics::run_result& totals) {
  std::map<std::string, step_series> steps;
  step_series& rest = steps.emplace(label("step", ""), totals).first->second;
  for (const metrics::step& step : totals.steps) {
    if (const auto [added, is_new] = steps.emplace(label("step", step.name), step); is_new)
      rest.subtract(added->second);
  }
  page.family("responses_total", "counter", "Whole responses.");
  for (const auto& [step, series] : steps) {
    for (const auto& [code, responses] : series.status) {
      if (responses > 0)
        page.sample(responses, {step, label("status", code > 0 ? std::to_string(code) : "")});
    }
  }
  page.family("latency_seconds", "histogram", "From the send, or from the due time, to the last byte.");
  for (const auto& [step, series] : steps) {
    if (series.count == 0 && steps.size() > 1) continue;
    for (std::size_t i = 0; i < series.below.size(); ++i) {
      const std::string bound = fmt::format("{}", static_cast<double>(bucket_bounds_us[i]) / 1e6);
      page.sample(series.below[i], {step, label("le", bound)}, "_bucket");
    }
    page.sample(series.count, {step, label("le", "+Inf")}, "_bucket");
    page.sample(series.sum_us / 1e6, {step}, "_sum");
    page.sample(series.count, {step}, "_count");
  }
}

/// `unit` is how many of a sample's units make one of Prometheus's.
void add_summary(exposition& page, std::string_view name, const metrics::histogram& samples, double unit) {
  for (const double percent : {50, 90, 99}) {
    if (samples.count() > 0)
      page.sample(static_cast<double>(samples.percentile(percent)) / unit,
                  {label("name", name), label("quantile", fmt::format("{}", percent / 100))});
  }
  page.sample(samples.sum() / unit, {label("name", name)}, "_sum");
  page.sample(samples.count(), {label("name", name)}, "_count");
}

void add_streams(exposition& page, const metrics::run_result& totals) {
  page.counter("events_total", "Events, and the messages of streams.", totals.events);
  page.counter("output_tokens_total", "Tokens of the model streams that succeeded.", totals.output_tokens);
  page.counter("good_requests_total", "Requests that met the limits of --goodput.", totals.good_requests);
  page.family("stream_seconds", "summary", "The timings of streams.");
  for (const metrics::metric& entry : metrics::all_metrics()) {
    if (!entry.has(metrics::metric::of_streams) || !entry.is_histogram()) continue;
    const metrics::histogram& samples = totals.*std::get<metrics::timing>(entry.member);
    if (samples.count() > 0) add_summary(page, entry.name(), samples, 1e6);
  }
  page.family("grpc_calls_total", "counter", "gRPC calls, by how they ended.");
  for (std::size_t code = 0; code < grpc_status_names.size(); ++code) {
    if (totals.grpc_statuses[code] > 0)
      page.sample(totals.grpc_statuses[code], {label("status", grpc_status_names[code])});
  }
}

void add_errors(exposition& page, const metrics::run_result& totals) {
  const metrics::error_counts& errors = totals.errors;
  page.family("outcomes_total", "counter",
              "Arrivals by outcome. Overdue and undecided ones count when a run ends.");
  for (const metrics::outcome which : metrics::all_outcomes)
    page.sample(totals.outcomes[which], {label("outcome", name_of(which))});
  page.family("errors_total", "counter", "Errors, by the kinds of the result file.");
  for (const auto& [kind, count] : {std::pair{"connect", errors.connect},
                                    {"read", errors.read},
                                    {"write", errors.write},
                                    {"timeout", errors.timeout},
                                    {"status", errors.status},
                                    {"expectation", errors.expectation},
                                    {"exception", errors.exception}}) {
    page.sample(count, {label("kind", kind)});
  }
  page.family("error_causes_total", "counter", "Errors that have a cause.");
  for (const auto& [cause, count] : errors.causes) page.sample(count, {label("cause", cause)});
  page.family("step_errors_total", "counter", "Errors of each step or target.");
  for (const metrics::step& step : totals.steps) page.sample(step.errors.total(), {label("step", step.name)});
  page.family("checks_total", "counter", "Outcomes of a scenario's checks.");
  for (const metrics::check_tally& check : totals.scenario_checks) {
    page.sample(check.passed, {label("check", check.name), label("outcome", "passed")});
    page.sample(check.failed, {label("check", check.name), label("outcome", "failed")});
  }
}

}  // namespace

std::string format_prometheus(const metrics::run_result& totals, double active_users) {
  exposition page;
  page.counter("requests_sent_total", "Requests that were sent.", totals.requests.sent);
  page.counter("requests_failed_total", "Requests that ended without a response.", totals.requests.failed);
  page.counter("read_bytes_total", "Bytes received, before encryption.", totals.bytes_read);
  page.counter("written_bytes_total", "Bytes sent, before encryption.", totals.bytes_written);
  page.family("active_users", "gauge", "Users with a request open, or inside a scenario.");
  page.sample(active_users);
  add_steps(page, totals);
  add_errors(page, totals);
  page.family("transaction_seconds", "summary", "A scenario's transactions.");
  for (const metrics::step& each : totals.transactions) add_summary(page, each.name, each.latency, 1e6);
  page.family("scenario_metric", "summary", "A scenario's own metrics.");
  for (const metrics::step& each : totals.own_metrics) add_summary(page, each.name, each.latency, 1);
  add_streams(page, totals);
  return std::move(page.text);
}

}  // namespace cowrk::report
