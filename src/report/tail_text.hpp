#pragma once

#include "metrics/repeats.hpp"
#include "report/format.hpp"

// What the reports say of a run's slow requests, and of the server's own view.
namespace cowrk::report {

/// At most three. Of a sweep or of `versus`, each begins with the variant or the build that it is about.
std::vector<std::string> finding_sentences(metrics::run_span runs);
/// Those, a line each.
std::string format_findings(metrics::run_span runs);

/// A row for each of the slowest requests, slowest first.
table slowest_table(const metrics::run_result& result);
/// "1. 52.10ms, GET /items"
std::string slow_request_title(std::size_t place, const metrics::sampled_request& request);
/// Its response's head, and whatever else the table has no room for.
std::string slow_request_details(const metrics::sampled_request& request);
std::string format_slowest(const metrics::run_result& result);

table group_table(const metrics::run_result& result);
table server_timing_table(const metrics::run_result& result);
/// Over all of those runs.
table scraped_table(const std::vector<const metrics::run_result*>& runs);
/// What tells it from the other series of its metric. It may be empty.
std::string scraped_label(const metrics::scraped_series& series, const metrics::run_result& run);
/// The metric's name, that label, and what is done with its values.
std::string scraped_title(const metrics::scraped_series& series, const std::string& label = {});

}  // namespace cowrk::report
