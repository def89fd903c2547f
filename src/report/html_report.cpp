#include "report/html_report.hpp"

#include <fmt/chrono.h>

#include "core/embedded.hpp"
#include "metrics/figures.hpp"
#include "metrics/table.hpp"
#include "report/charts.hpp"
#include "report/comparison_text.hpp"
#include "report/failure_text.hpp"
#include "report/model_tables.hpp"
#include "report/result_tables.hpp"
#include "report/server_tables.hpp"
#include "report/tail_text.hpp"
#include "report/text_report.hpp"
#include "report/versus_report.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk {

/// The style sheet, then the script.
embedded_files page_assets();

namespace report {
namespace {

/// An element with its text escaped. All text in the page must pass through this.
std::string element(std::string_view tag, std::string_view text, std::string_view style = {}) {
  return fmt::format("<{0}{1}>{2}</{0}>\n", tag, style.empty() ? "" : fmt::format(" class=\"{}\"", style),
                     escape_markup(text));
}

std::string box(std::string_view style, const std::string& html) {
  return html.empty() ? "" : fmt::format("<div class=\"{}\">\n{}</div>\n", style, html);
}

std::string table_html(const table& rows, std::string_view style = "figures") {
  if (rows.size() < 2) return {};
  std::string html;
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += element(&row == rows.data() ? "th" : "td", cell);
    html += "</tr>";
  }
  return box(style, "<table>" + html + "</table>");
}

std::string charts_html(const std::vector<chart>& charts) {
  std::string html;
  for (const chart& drawing : charts) {
    html += fmt::format("<figure>{}<script type=\"application/json\">{}</script></figure>\n",
                        element("figcaption", drawing.title), chart_json(drawing));
  }
  return box("charts", html);
}

std::string notices(const std::vector<metrics::check_verdict>& checks,
                    const std::vector<std::string>& warnings) {
  std::string html;
  for (const bool passed : {false, true}) {
    for (const metrics::check_verdict& check : checks) {
      const std::string_view style = check.is_open() ? "notice warning" : "notice fail";
      if (check.passed() == passed)
        html += element("p", trim(format_verdicts({check})), passed ? "notice pass" : style);
    }
  }
  for (const std::string& warning : warnings) html += element("p", "Warning: " + warning, "notice warning");
  return html;
}

std::string verdict_banner(const metrics::run_verdict& judged) {
  if (judged.findings.empty()) return {};
  return element("p", summarise(judged), judged.passed() ? "verdict passed" : "verdict failed");
}

std::string failures_html(const std::vector<metrics::failure_sample>& samples) {
  std::string html;
  for (const metrics::failure_sample& sample : samples) {
    const std::string exchange = failure_exchange(sample);
    html += fmt::format("<details{}>{}{}</details>\n", &sample - samples.data() < 3 ? " open" : "",
                        element("summary", failure_title(sample)),
                        exchange.empty() ? "" : element("pre", exchange));
  }
  return html.empty() ? "" : element("h2", "Failure samples") + html;
}

std::string findings_html(metrics::run_span runs) {
  std::string html;
  for (const std::string& sentence : finding_sentences(runs)) {
    // The sentence cites between backticks.
    std::string line;
    std::string_view rest = sentence;
    const bool cites = std::ranges::count(sentence, '`') == 2;
    for (int part = 0; cites && part < 2; ++part)
      line += fmt::format(fmt::runtime(part == 0 ? "{}<code>" : "{}</code>"),
                          escape_markup(take_until(rest, '`')));
    html += fmt::format("<p class=\"notice finding\">{}{}</p>\n", line, escape_markup(rest));
  }
  return html;
}

std::string slowest_html(const metrics::run_result& run, const std::string& title = "The slowest requests") {
  std::string html;
  std::size_t place = 0;
  for (const metrics::sampled_request& each : run.tail.slowest.sorted()) {
    const std::string details = slow_request_details(each);
    ++place;
    html += fmt::format("<details class=\"slow\"{}>{}{}</details>\n", place == 1 ? " open" : "",
                        element("summary", slow_request_title(place, each)),
                        details.empty() ? "" : element("pre", details));
  }
  return html.empty() ? "" : element("h2", title) + table_html(slowest_table(run)) + html;
}

std::string headline(const metrics::run_result& run) {
  const auto card = [](std::string_view name, const std::string& value) {
    return box("card", element("b", value) + element("span", name));
  };
  const auto latency = [&](double percent) {
    return run.latency.count() > 0 ? format_microseconds(metrics::percentile_figure(percent)(run)) : "-";
  };
  std::string of_streams;
  for (const metrics::figure_kind& rate : metrics::stream_rates()) {
    if (rate.is_in(run))
      of_streams +=
          card(fmt::format("{}/sec", rate.title), fmt::format("{:.2f}", run.per_second(run.*rate.counter)));
  }
  return box("cards", card("Requests/sec", fmt::format("{:.2f}", metrics::answer_rate(run))) + of_streams +
                          card("p50", latency(50)) + card("p99", latency(99)) + card("Max", latency(100)) +
                          card("Responses", std::to_string(run.requests.responses)) +
                          card("Errors", std::to_string(metrics::error_count(run))) +
                          card("Transfer/sec", format_binary(run.per_second(run.bytes_read)) + 'B'));
}

std::string provenance(const metrics::run_result& run) {
  const auto started = static_cast<std::time_t>(std::min(run.origin.started_at, 1e11));
  table rows{
      {"About this result", ""},
      {"Command", shell_line(run.origin.command_line)},
      {"Started", fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(started))},
      {"Machine", fmt::format("{}, {}, Linux {}", run.origin.host, run.origin.cpu_model, run.origin.kernel)},
      {"Version", "cowrk " + run.origin.version}};
  if (!run.agreed_tls.empty()) rows.push_back({"TLS", run.agreed_tls.text()});
  if (!run.server_cpus.empty()) rows.push_back({"CPUs", cpu_placement(run)});
  return table_html(rows, "about");
}

std::string tables_html(const metrics::run_result& run) {
  const metrics::request_counts& requests = run.requests;
  const table counts{{"Requests", "Count"},
                     {"sent", std::to_string(requests.sent)},
                     {"responses", std::to_string(requests.responses)},
                     {"failed", std::to_string(requests.failed)},
                     {"unfinished", std::to_string(requests.unfinished)},
                     {"unsent", std::to_string(requests.unsent)}};
  std::string tables;
  const auto add = [&](const std::vector<table>& more) {
    for (const table& rows : more) tables += table_html(rows);
  };
  add({server_table(run), outcome_table(run), stream_timing_table(run), stream_count_table(run),
       length_table(run), grpc_status_table(run)});
  add(part_tables(run));
  add({counts, status_table(run), cause_table(run), timing_table(run), wire_table(run),
       health_table(run.shards.empty() ? run.workers : run.shards, run)});
  return box("tables", tables);
}

std::string run_html(const metrics::run_result& run) {
  std::string html = element(
      "p",
      fmt::format("{} threads and {} connections on {} for {}{}", run.threads, run.connections, run.executor,
                  format_microseconds(run.duration_s * 1e6), run.interrupted ? ", interrupted" : ""),
      "note");
  if (run.search) {
    html += element("p", format_search_conclusion(*run.search, run), "notice") +
            charts_html(charts_of_search(*run.search)) + table_html(probe_table(*run.search)) +
            table_html(speed_table(*run.search)) +
            element("h2", run.search->rate > 0 ? "The run at that rate" : "The run at the lowest rate");
  }
  const metrics::run_verdict judged = metrics::verdict_of(run);
  return html + verdict_banner(judged) + headline(run) + notices(judged.findings, run.warnings) +
         findings_html({&run, 1}) + charts_html(charts_of_run(run)) + tables_html(run) +
         failures_html(run.failures) + slowest_html(run);
}

std::string sweep_html(metrics::run_span runs) {
  std::string parts;
  for (const variant_tables& part : sweep_parts(runs, true)) {
    std::string tables;
    for (const table& rows : part.tables) tables += table_html(rows);
    parts += element("h2", part.title) + box("tables", tables);
  }
  std::string slowest;
  for (const metrics::variant_runs& group : metrics::group_by_variant(runs))
    slowest += slowest_html(group.total(), slowest_title(group));
  const metrics::run_verdict judged = metrics::verdict_of(runs);
  return verdict_banner(judged) + notices(judged.findings, sweep_warnings(runs)) + findings_html(runs) +
         charts_html(charts_of_sweep(runs)) + table_html(sweep_table(runs)) +
         table_html(latency_ratio_table(runs)) + table_html(speed_table(runs)) +
         table_html(server_table(runs)) +
         element("p", sweep_legend(runs) + " The bands in the charts are such intervals.", "note") + parts +
         failures_html(sweep_failures(runs)) + slowest;
}

std::string duel_html(metrics::run_span runs) {
  const metrics::duel& found = *metrics::duel_of(runs);
  const metrics::run_verdict judged = metrics::verdict_of(runs);
  const std::string_view style =
      judged.state == metrics::run_verdict::kind::undecided ? "verdict undecided" : "verdict failed";
  std::string html = element("p", duel_conclusion(runs), judged.passed() ? "verdict passed" : style) +
                     notices(judged.findings, duel_warnings(runs)) + findings_html(runs) +
                     table_html(ratio_table(found));
  for (const std::string& line : duel_method(runs)) html += element("p", line, "note");
  html += charts_html(charts_of_duel(found));
  for (const metrics::run_result& run : runs) {
    if (!run.has_started()) continue;
    html += element("h2", &run == runs.data() ? "The old build, over all its slices"
                                              : "The new build, over all its slices") +
            headline(run) + tables_html(run) + failures_html(run.failures) + slowest_html(run);
  }
  return html + (runs.back().has_started() ? provenance(runs.back()) : "");
}

std::string comparison_html(const metrics::comparison& outcome) {
  std::string html;
  if (!outcome.regressions.empty()) html += element("p", "The new result is worse", "verdict failed");
  for (const std::string& regression : outcome.regressions)
    html += element("p", "Regression: " + regression, "notice fail");
  if (outcome.is_undecided())
    html += element("p", "Cannot tell whether the new result is worse", "verdict undecided") +
            element("p", advice_on_noise, "notice");
  for (const std::string& doubt : outcome.doubts)
    html += element("p", "Cannot tell: " + doubt, "notice warning");
  html += notices({}, outcome.warnings);
  for (const metrics::comparison::part& part : outcome.parts) {
    html += (part.title.empty() ? "" : element("h2", part.title)) + table_html(part.rows) +
            element("p", part.conclusion, "note");
  }
  return html;
}

std::string whole_page(const std::string& title, const std::string& body) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
{}<style>
{}</style>
</head>
<body>
{}<script>
{}</script>
</body>
</html>
)",
                     element("title", "cowrk: " + title), page_assets()[0].content, body,
                     page_assets()[1].content);
}

}  // namespace

std::string format_html(const std::vector<titled_runs>& sets, const metrics::comparison& compared) {
  const std::string title =
      sets.size() == 1 ? sets.front().runs.front().url : fmt::format("{} results", sets.size());
  std::string body =
      element("h1", "cowrk: " + title) + comparison_html(compared) + charts_html(charts_of_files(sets));
  for (const titled_runs& set : sets) {
    const metrics::run_result& first = set.runs.front();
    if (sets.size() > 1) body += element("h2", fmt::format("{}: {}", set.title, first.url));
    if (metrics::duel_of(set.runs) != nullptr) {
      body += duel_html(set.runs);
    } else if (first.has_started()) {
      body += (metrics::is_sweep(set.runs) ? sweep_html(set.runs) : run_html(first)) + provenance(first);
    } else {
      const metrics::run_verdict judged = metrics::verdict_of(first);
      body += verdict_banner(judged) + notices(judged.findings, {});
    }
  }
  return whole_page(title, body);
}

}  // namespace report
}  // namespace cowrk
