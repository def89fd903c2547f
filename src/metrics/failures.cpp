#include "metrics/failures.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "text/strings.hpp"

namespace cowrk::metrics {
namespace {

constexpr std::size_t most_of_a_kind = 3;
constexpr std::size_t most_samples = 100;
/// Past this many of a kind, only one failure in each `look_gap` is looked at.
constexpr std::uint64_t first_looks = 100;
constexpr duration look_gap = std::chrono::milliseconds(10);

/// The words that hold no digit. Ids and times would make every failure look distinct.
std::string wording_of(std::string_view text) {
  std::string wording;
  while (!text.empty()) {
    const std::string_view word(text.begin(), std::find_if(text.begin(), text.end(), [](char c) {
                                  return !is_alphanumeric(c) && c != '-' && c != '_';
                                }));
    if (std::none_of(word.begin(), word.end(), is_digit)) wording += word;
    text.remove_prefix(std::min(text.size(), word.size() + 1));
  }
  return wording;
}

bool are_of_a_kind(const failure_sample& a, const failure_sample& b) {
  return a.cause == b.cause && a.step == b.step;
}

bool is_repeat(const std::vector<failure_sample>& known, const failure_sample& sample) {
  return std::any_of(known.begin(), known.end(), [&](const failure_sample& other) {
    return are_of_a_kind(sample, other) && sample.status == other.status && sample.reason == other.reason &&
           wording_of(sample.body) == wording_of(other.body);
  });
}

}  // namespace

void merge_failures(std::vector<failure_sample>& into, const std::vector<failure_sample>& from) {
  if (from.empty()) return;
  std::vector<failure_sample> all = std::move(into);
  all.insert(all.end(), from.begin(), from.end());
  const auto is_earlier = [](const failure_sample& a, const failure_sample& b) {
    return std::tie(a.at_s, a.step, a.cause) < std::tie(b.at_s, b.step, b.cause);
  };
  std::sort(all.begin(), all.end(), is_earlier);
  into.clear();
  // Every kind gets one place before any gets a second.
  for (std::size_t places = 1; places <= most_of_a_kind; ++places) {
    for (const failure_sample& sample : all) {
      const auto taken = std::count_if(
          into.begin(), into.end(), [&](const failure_sample& kept) { return are_of_a_kind(kept, sample); });
      if (into.size() < most_samples && std::cmp_less(taken, places) && !is_repeat(into, sample))
        into.push_back(sample);
    }
  }
  std::sort(into.begin(), into.end(), is_earlier);
}

bool failure_sampler::wants(std::uint16_t step, std::string_view cause, bool has_response,
                            time_point now) const {
  const auto known = kinds_.find({step, cause});
  if (known == kinds_.end()) return kinds_.size() < most_samples;
  const kind& seen = known->second;
  return has_response && seen.samples.size() < most_of_a_kind &&
         (seen.looks < first_looks || now >= seen.next_look);
}

void failure_sampler::add(std::uint16_t step, std::string_view cause, failure_sample sample, time_point now) {
  kind& seen = kinds_[{step, cause}];
  ++seen.looks;
  seen.next_look = now + look_gap;
  sample.cause = cause;
  if (!is_repeat(seen.samples, sample)) seen.samples.push_back(std::move(sample));
}

void failure_sampler::note_request(std::uint16_t step, std::string_view text) {
  if (!wants_request(step)) return;
  ++noted_[step % noted_.size()];
  requests_.emplace_back(text.substr(0, noted_size));
}

std::vector<failure_sample> failure_sampler::take() {
  std::vector<failure_sample> all;
  for (const auto& [key, seen] : std::exchange(kinds_, {}))
    all.insert(all.end(), seen.samples.begin(), seen.samples.end());
  std::vector<failure_sample> kept;
  merge_failures(kept, all);
  return kept;
}

}  // namespace cowrk::metrics
