#include "sim/outage_oracle.hpp"

#include <algorithm>

namespace cowrk::sim {
namespace {

using namespace std::chrono_literals;

/// The thread's outages: in each gap between good responses, from the first bad start to the last bad end.
std::vector<incident> outages_of(const thread_attempts& thread, duration usual_opening,
                                 duration usual_silence) {
  std::multimap<time_point, attempt> by_end;
  for (const attempt& each : thread.attempts) by_end.emplace(each.until, each);
  by_end.emplace(never, attempt{never, never, attempt::ending::good});
  std::vector<incident> outages;
  time_point gap_start = thread.start;
  std::vector<attempt> bad;
  for (const auto& [until, next] : by_end) {
    if (next.how != attempt::ending::good) {
      const time_point from = std::max(next.from, gap_start);
      if (next.how != attempt::ending::open || thread.end - from > usual_silence)
        bad.push_back({from, std::min(next.until, thread.end), next.how});
      continue;
    }
    incident whole{never, {}};
    for (const attempt& each : bad) whole = {std::min(whole.from, each.from), std::max(whole.at, each.until)};
    const bool is_one_answer = bad.size() == 1 && bad.front().how == attempt::ending::bad_status;
    if (!bad.empty() && !is_one_answer && whole.at - whole.from >= 100ms) outages.push_back(whole);
    bad.clear();
    gap_start = next.until;
  }
  time_point opening_end = thread.first_from_warmup;
  if (opening_end == never) return outages;
  for (const attempt& each : thread.attempts) {
    if (each.how == attempt::ending::good) opening_end = std::min(opening_end, each.until);
  }
  if (opening_end - thread.start > usual_opening && opening_end - thread.start >= 100ms)
    outages.push_back({thread.start, opening_end});
  return outages;
}

}  // namespace

duration outage_of(std::vector<thread_attempts> threads, duration usual_opening, duration usual_silence) {
  std::vector<std::vector<incident>> outages;
  std::vector<time_point> edges;
  for (thread_attempts& thread : threads) {
    const auto has_ended = [](const attempt& each) { return each.how != attempt::ending::open; };
    const bool has_seen_anything = std::any_of(thread.attempts.begin(), thread.attempts.end(), has_ended);
    outages.push_back(outages_of(thread, usual_opening, usual_silence));
    for (const incident& each : outages.back()) edges.insert(edges.end(), {each.from, each.at});
    const auto is_silent = [&](const attempt& each) {
      return !has_ended(each) && thread.end - each.from > usual_silence;
    };
    if (!has_seen_anything && outages.back().empty() &&
        std::none_of(thread.attempts.begin(), thread.attempts.end(), is_silent))
      thread.end = {};
    edges.push_back(thread.end);
  }
  std::sort(edges.begin(), edges.end());
  duration total{};
  for (std::size_t edge = 1; edge < edges.size(); ++edge) {
    const time_point at = edges[edge - 1];
    bool some_out = false;
    bool some_well = false;
    for (std::size_t i = 0; i < threads.size(); ++i) {
      const bool is_out = std::any_of(outages[i].begin(), outages[i].end(),
                                      [&](const incident& each) { return each.from <= at && at < each.at; });
      some_out = some_out || is_out;
      some_well = some_well || (!is_out && at < threads[i].end);
    }
    if (some_out && !some_well) total += edges[edge] - at;
  }
  return total;
}

}  // namespace cowrk::sim
