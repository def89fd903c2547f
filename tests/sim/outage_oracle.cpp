#include "sim/outage_oracle.hpp"

#include <algorithm>

#include "sim/stream_oracle.hpp"

namespace cowrk::sim {
namespace {

using namespace std::chrono_literals;

void add_stretch(const std::vector<attempt>& bad, std::vector<incident>& outages) {
  incident whole{never, {}};
  for (const attempt& each : bad) whole = {std::min(whole.from, each.from), std::max(whole.at, each.until)};
  const bool is_one_answer = bad.size() == 1 && bad.front().how == attempt::ending::bad_status;
  if (!bad.empty() && !is_one_answer && whole.at - whole.from >= 100ms) outages.push_back(whole);
}

/// The thread's outages: in each gap between good responses, from the first bad start to the last bad end.
std::vector<incident> outages_of(const thread_attempts& thread, const usual_silences& usual) {
  std::multimap<std::pair<time_point, std::size_t>, attempt> by_end;
  for (const attempt& each : thread.attempts) by_end.emplace(std::pair(each.until, each.order), each);
  by_end.emplace(std::pair(never, SIZE_MAX), attempt{never, never, attempt::ending::good});
  std::vector<incident> outages;
  time_point gap_start = thread.start;
  std::vector<attempt> bad;
  for (const auto& [until, next] : by_end) {
    const time_point from = std::max(next.from, gap_start);
    if (next.how == attempt::ending::quiet) {
      if (next.until - from >= std::max<duration>(usual.timeout, 100ms) &&
          next.until - from > usual.in_stream)
        outages.push_back({from, next.until});
      continue;
    }
    if (next.how != attempt::ending::good) {
      if (next.how != attempt::ending::open || thread.end - from > usual.at_end)
        bad.push_back({from, std::min(next.until, thread.end), next.how});
      continue;
    }
    add_stretch(bad, outages);
    bad.clear();
    gap_start = next.until;
  }
  time_point opening_end = thread.first_from_warmup;
  if (opening_end == never) return outages;
  for (const attempt& each : thread.attempts) {
    if (each.how == attempt::ending::good) opening_end = std::min(opening_end, each.until);
  }
  if (opening_end - thread.start > usual.at_start && opening_end - thread.start >= 100ms)
    outages.push_back({thread.start, opening_end});
  return outages;
}

/// Whether that piece shows that the server is well.
bool is_sign_of_life(const trial& what, piece heard) {
  return what.has_tokens() ? heard == piece::token : is_event(heard);
}

/// Since when the server has owed it something.
time_point owed_since(const arrival_view& view) {
  return std::max(view.first_sent != never ? view.first_sent : view.taken_at, view.request.heard_at());
}

bool is_good_response(const trial& what, const arrival_view& view) {
  return view.is_answered() && !view.is_renewal && !view.is_wrong &&
         view.end - owed_since(view) < what.plan.timeout;
}

void add_events(const trial& what, const arrival_view& view, thread_attempts& thread) {
  const request_history& request = view.request;
  time_point last = view.first_sent;
  for (const heard_piece& next : request.pieces) {
    if (!is_sign_of_life(what, next.what)) continue;
    if (next.at >= thread.start) {
      thread.attempts.push_back({last, next.at, attempt::ending::quiet, next.order});
      thread.attempts.push_back({last, next.at, attempt::ending::good, next.order});
    }
    last = next.at;
  }
  thread.has_model_streams = thread.has_model_streams || what.has_tokens();
  if (view.end >= thread.start && (view.is_answered() || view.is_alive))
    thread.attempts.push_back(
        {last, view.end, attempt::ending::quiet, view.is_alive ? SIZE_MAX : request.ended_as});
}

void add_ending(const trial& what, const arrival_view& view, thread_attempts& thread) {
  using enum attempt::ending;
  const request_history& request = view.request;
  if (request.outcome == fate::given_up || view.is_alive || view.is_renewal) return;
  attempt made{request.outcome == fate::starved ? view.taken_at : view.first_sent, request.ended_at, failure,
               request.ended_as};
  if (view.is_open()) made = {owed_since(view), never, open, 0};
  if (view.is_answered() && view.end - owed_since(view) < what.plan.timeout)
    made.how = view.is_wrong ? bad_status : good;
  thread.attempts.push_back(made);
}

/// What one thread has seen of a step.
struct step_activity {
  std::uint64_t responses = 0;
  duration slowest{};
  time_point last_good;
  std::vector<time_point> open_since;

  void add(const trial& what, const history& past, const arrival_view& view) {
    const request_history& request = view.request;
    for (const heard_piece& next : request.pieces) {
      if (is_sign_of_life(what, next.what) && next.at >= past.counting_from)
        last_good = std::max(last_good, next.at);
    }
    if (!view.is_counted()) return;
    for (const followed_hop& hop : request.earlier_hops) responses += hop.ended_at >= view.joined ? 1 : 0;
    if (view.is_open() && !view.is_alive) open_since.push_back(owed_since(view));
    if (!view.is_answered()) return;
    ++responses;
    if (view.is_renewal) return;
    if (!what.plan.batch_latency || request.ends_batch) slowest = std::max(slowest, view.end - view.start());
    if (is_good_response(what, view)) last_good = std::max(last_good, view.end);
  }
};

}  // namespace

thread_attempts attempts_of(const trial& what, const history& past, const std::vector<arrival_view>& views) {
  thread_attempts thread{past.counting_from, past.end};
  for (const arrival_view& view : views) {
    if (view.request.has(piece::head)) add_events(what, view, thread);
    if (view.is_counted()) {
      add_ending(what, view, thread);
    } else if (is_good_response(what, view) && view.first_sent < thread.start && thread.start <= view.end) {
      thread.first_from_warmup = std::min(thread.first_from_warmup, view.end);
    }
  }
  for (const incident& each : past.failed_connects) {
    if (each.at >= past.counting_from)
      thread.attempts.push_back({each.from, each.at, attempt::ending::failure});
  }
  return thread;
}

duration usual_quiet(const metrics::tally& run, const std::vector<thread_attempts>& threads) {
  if (run.event_gap.count() == 0 && std::ranges::none_of(threads, &thread_attempts::has_model_streams))
    return duration::max();
  return 4 * std::chrono::microseconds(std::max({run.first_event.percentile(90), run.event_gap.percentile(90),
                                                 run.ttft.percentile(90), run.itl.percentile(90)}));
}

std::map<std::string, duration> silent_steps(const trial& what, const history& past,
                                             const std::vector<arrival_view>& views) {
  std::map<std::string, step_activity> steps;
  for (const arrival_view& view : views) {
    if (!view.request.step.empty()) steps[view.request.step].add(what, past, view);
  }
  std::map<std::string, duration> silent;
  for (const auto& [name, seen] : steps) {
    if (seen.responses < 20 || seen.open_since.size() < 2) continue;
    const duration silence = past.end - std::max(seen.last_good, std::ranges::min(seen.open_since));
    if (silence >= 100ms && to_microseconds(silence) > 4 * to_microseconds(seen.slowest))
      silent[name] = silence;
  }
  return silent;
}

duration outage_of(std::vector<thread_attempts> threads, const usual_silences& usual) {
  std::vector<std::vector<incident>> outages;
  std::vector<time_point> edges;
  for (thread_attempts& thread : threads) {
    const auto has_ended = [](const attempt& each) {
      return each.how != attempt::ending::open && each.how != attempt::ending::quiet;
    };
    const bool has_seen_anything = std::any_of(thread.attempts.begin(), thread.attempts.end(), has_ended);
    outages.push_back(outages_of(thread, usual));
    for (const incident& each : outages.back()) edges.insert(edges.end(), {each.from, each.at});
    const auto is_silent = [&](const attempt& each) {
      return each.how == attempt::ending::open &&
             thread.end - std::max(each.from, thread.start) > usual.at_end;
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
