#include "report/tail_text.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/result_tables.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::report {
namespace {

constexpr std::size_t most_sentences = 3;

std::string span_cell(std::uint64_t microseconds) {
  return microseconds > 0 ? format_microseconds(static_cast<double>(microseconds)) : "-";
}

/// The first finding that more than half of the repeats have. Null if there is none.
const metrics::tail_finding* common_finding(const metrics::variant_runs& group) {
  for (const metrics::run_result* run : group.runs) {
    for (const metrics::tail_finding& found : run->findings) {
      const auto is_same = [&](const metrics::tail_finding& other) {
        return other.kind == found.kind && other.name == found.name && other.value == found.value;
      };
      const auto has_it = [&](const metrics::run_result* each) {
        return std::ranges::any_of(each->findings, is_same);
      };
      if (2 * std::ranges::count_if(group.runs, has_it) > std::ssize(group.runs)) return &found;
    }
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> finding_sentences(metrics::run_span runs) {
  std::vector<std::string> sentences;
  const auto add = [&](const std::string& label, const metrics::tail_finding& found) {
    if (sentences.size() < most_sentences)
      sentences.push_back(label.empty() ? found.text : label + ": " + found.text);
  };
  if (metrics::duel_of(runs) != nullptr) {
    if (!runs.front().findings.empty()) add("old", runs.front().findings.front());
    for (const metrics::tail_finding& found : runs.back().findings) add("new", found);
  } else if (metrics::is_sweep(runs)) {
    for (const metrics::variant_runs& group : metrics::group_by_variant(runs)) {
      if (const metrics::tail_finding* found = common_finding(group))
        add(metrics::label_of(group.variant), *found);
    }
  } else {
    for (const metrics::tail_finding& found : runs.front().findings) add("", found);
  }
  return sentences;
}

std::string format_findings(metrics::run_span runs) {
  std::string text;
  for (const std::string& sentence : finding_sentences(runs))
    text += fmt::format("tail: {}\n", printable(sentence));
  return text;
}

table slowest_table(const metrics::run_result& result) {
  table rows{{"Slowest", "Took", "Due at", "Waiting", "Connecting", "TLS", "First byte", "Body", "Status",
              "Connection", "Address"}};
  for (const metrics::sampled_request& each : result.tail.slowest.sorted()) {
    rows.push_back({std::to_string(rows.size()), span_cell(each.latency_us),
                    fmt::format("{:.3f}s", each.due_s), span_cell(each.waiting_us),
                    span_cell(each.connect_us), span_cell(each.tls_us), span_cell(each.first_byte_us),
                    span_cell(each.body_us()), each.status != 0 ? std::to_string(each.status) : "-",
                    each.connection != 0
                        ? fmt::format("{}{}", each.is_on_new_connection ? "new, " : "", each.connection)
                        : "-",
                    each.address ? *each.address : "-"});
  }
  return rows;
}

std::string slow_request_title(std::size_t place, const metrics::sampled_request& request) {
  std::vector<std::string> parts{fmt::format("{}. {}", place, span_cell(request.latency_us)),
                                 request.named->step, request.named->line, request.named->error};
  if (request.named->step == request.named->line) parts[1].clear();
  std::erase(parts, "");
  return printable(join(parts, ", "));
}

std::string slow_request_details(const metrics::sampled_request& request) {
  std::string text;
  if (request.is_on_new_connection) {
    text += fmt::format(
        "Its connection took {} to open{}.\n", format_microseconds(request.opening_connect_us),
        request.opening_tls_us > 0 ? fmt::format(", and {} for TLS", span_cell(request.opening_tls_us)) : "");
  }
  if (10 * request.lag_us > request.latency_us)
    text += fmt::format("cowrk itself was late or held up for {} of it.\n", span_cell(request.lag_us));
  return text + marked_lines("< ", trim(metrics::view_of(request.head)));
}

std::string format_slowest(const metrics::run_result& result) {
  if (result.tail.slowest.empty()) return {};
  std::string text = '\n' + format_table(slowest_table(result));
  std::size_t place = 0;
  for (const metrics::sampled_request& each : result.tail.slowest.sorted())
    text += fmt::format("\n  {}\n{}", slow_request_title(++place, each),
                        marked_lines("    ", slow_request_details(each)));
  return text;
}

table group_table(const metrics::run_result& result) {
  std::string_view title = result.grouped_by;
  if (title.find(':') != std::string_view::npos) take_until(title, ':');
  std::vector<metrics::step> shown = result.groups;
  // Every run ends with requests that have no answer yet, and so no value.
  std::erase_if(shown, [](const metrics::step& each) {
    return each.outcomes.decided() + each.errors.total() + each.latency.count() == 0;
  });
  return step_table(fmt::format("By {}", title), shown, result);
}

table server_timing_table(const metrics::run_result& result) {
  return duration_table("Server-Timing", result.server_timings, result);
}

std::string scraped_label(const metrics::scraped_series& series, const metrics::run_result& run) {
  const auto is_from_elsewhere = [&](const metrics::scraped_series& other) {
    return other.url != series.url;
  };
  return std::ranges::any_of(run.scraped, is_from_elsewhere)
             ? fmt::format("{} at {}", series.labels, series.url)
             : series.labels;
}

std::string scraped_title(const metrics::scraped_series& series, const std::string& label) {
  constexpr std::array readings{"", ", a second", ", mean"};
  return series.metric + label + readings.at(static_cast<std::size_t>(series.is));
}

table scraped_table(const std::vector<const metrics::run_result*>& runs) {
  struct spread {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    double sum = 0;
    double runs = 0;
  };
  std::map<std::string, spread> by_name;
  for (const metrics::run_result* run : runs) {
    for (const metrics::scraped_series& series : run->scraped) {
      spread& own = by_name[scraped_title(series, scraped_label(series, *run))];
      for (const metrics::scraped_series::point& each : series.points)
        own = {std::min(own.low, each.value), std::max(own.high, each.value), own.sum, own.runs};
      own.sum += series.mean;
      ++own.runs;
    }
  }
  const auto cell = [](double value) {
    return std::abs(value) >= 1000 && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                             : fmt::format("{:.4g}", value);
  };
  table rows{{"Scraped", "Min", "Mean", "Max"}};
  for (const auto& [name, own] : by_name)
    rows.push_back({name, cell(own.low), cell(own.sum / own.runs), cell(own.high)});
  return rows;
}

}  // namespace cowrk::report
