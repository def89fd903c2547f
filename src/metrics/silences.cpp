#include "metrics/silences.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cowrk::metrics {
namespace {

constexpr std::size_t most_silences = 256;

/// When the list is full, the oldest of the shortest goes. Lengths within a factor of two count as the same,
/// so that the pauses which remain are neighbours, and still show their period.
void add_bounded(std::vector<silence>& list, const silence& latest) {
  list.push_back(latest);
  if (list.size() <= most_silences) return;
  const double least_s = std::ranges::min(list, {}, &silence::length_s).length_s();
  list.erase(std::ranges::find_if(list, [&](const silence& each) { return each.length_s() <= 2 * least_s; }));
}

double overlap_s(const silence& stretch, double from_s, double until_s) {
  return std::max(std::min(stretch.until_s, until_s) - std::max(stretch.from_s, from_s), 0.0);
}

}  // namespace

void common_silences::merge(const common_silences& other) {
  if (other.users == 0) return;
  if (std::exchange(users, users + other.users) == 0) {
    stretches = other.stretches;
    return;
  }
  std::vector<silence> common;
  for (const silence& own : stretches) {
    for (const silence& theirs : other.stretches) {
      const double both_s = overlap_s(own, theirs.from_s, theirs.until_s);
      if (2 * both_s <= std::max(own.length_s(), theirs.length_s())) continue;
      common.push_back({std::max(own.from_s, theirs.from_s), std::min(own.until_s, theirs.until_s),
                        own.held + theirs.held, std::min({own.together_s, theirs.together_s, both_s}),
                        std::min({own.lag_s, theirs.lag_s, both_s}),
                        own.responses_before + theirs.responses_before});
    }
  }
  stretches = std::move(common);
}

void silence_log::note_wait(time_point sent, time_point now, bool frees_user) {
  const auto is_soon_after = [&] { return now - open_.until <= open_.until - open_.middle; };
  if (now - heard_at_ >= shortest && !is_soon_after()) {
    close();
    open_ = {heard_at_ + (now - heard_at_) / 2, heard_at_, never, heard_at_, now, responses_};
  }
  if (sent > open_.middle || !is_soon_after()) return;
  open_.first_sent = std::min(open_.first_sent, sent);
  open_.last_sent = std::max(open_.last_sent, sent);
  open_.held += frees_user ? 1 : 0;
}

void silence_log::close() {
  const auto ended = std::exchange(open_, {});
  if (ended.held == 0) return;
  add_bounded(silences_, {to_seconds(std::max(ended.quiet_from, ended.first_sent) - start_),
                          to_seconds(ended.until - start_), ended.held,
                          to_seconds(ended.until - ended.last_sent), 0, ended.responses_before});
}

void silence_log::note_hold_up(time_point from, time_point until) {
  if (until > start_) add_bounded(hold_ups_, {to_seconds(from - start_), to_seconds(until - start_)});
}

double silence_log::lag_within(double from_s, double until_s) const {
  double lag_s = 0;
  for (const silence& each : hold_ups_) lag_s += overlap_s(each, from_s, until_s);
  return lag_s;
}

std::vector<silence> silence_log::take() {
  close();
  for (silence& each : silences_) each.lag_s = lag_within(each.from_s, each.until_s);
  return std::exchange(silences_, {});
}

}  // namespace cowrk::metrics
