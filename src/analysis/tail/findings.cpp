#include "analysis/tail/findings.hpp"

#include <tuple>

#include "analysis/tail/evidence.hpp"
#include "analysis/tail/pauses.hpp"
#include "analysis/tail/sentences.hpp"

namespace cowrk::analysis {
namespace {

using metrics::finding_kind;
using metrics::sampled_request;
using metrics::silence;

constexpr std::size_t most_findings = 3;
/// The chance of a false finding among all the traits that are tried.
constexpr double trait_significance = 0.002;
/// Any machine has shorter hiccups. They matter only if they recur, or fill much of the tail.
constexpr double notable_pause_s = 0.1;
constexpr double shortest_lone_pause_s = 0.02;

double overlap_of(const sampled_request& request, const silence& pause) {
  return std::min(request.end_s(), pause.until_s) - std::max(request.due_s, pause.from_s);
}

bool is_caught_in(const std::vector<silence>& pauses, const sampled_request& request) {
  return std::ranges::any_of(pauses, [&](const silence& pause) { return overlap_of(request, pause) > 0; });
}

bool is_lagged(const sampled_request& request) {
  return request.lag_us >= 1000 && 2 * request.lag_us >= request.latency_us;
}

class tail_detective {
 public:
  explicit tail_detective(const metrics::run_result& result)
      : seen_(result.tail), traits_(traits_of(seen_, !result.tail.is_of_slices)), is_proven_(traits_.size()) {
    pauses_ = find_pauses(result);
    drop_pauses_of_traits();
    for (observation& each : seen_.all)
      each.was_caught = is_lagged(*each.request) || is_caught_in(pauses_, *each.request);
    // A thread that is held up hears nothing either.
    std::erase_if(pauses_, [](const silence& pause) { return 3 * pause.lag_s >= pause.length_s(); });
  }

  std::vector<metrics::tail_finding> take_findings() {
    name_pauses();
    name_lag();
    for (std::size_t i = 0; i < most_findings && name_a_trait(); ++i) {
    }
    std::vector<metrics::tail_finding> findings;
    while (!found_.empty() && findings.size() < most_findings) {
      const auto next = std::ranges::min_element(
          found_, {}, [](const ranked& each) { return std::pair(each.tail, -each.excess); });
      findings.push_back(std::move(next->finding));
      found_.erase(next);
    }
    return findings;
  }

 private:
  struct ranked {
    /// The index of the tail that it is about.
    std::size_t tail;
    double excess;
    metrics::tail_finding finding;
  };

  struct suspect {
    const trait* marks;
    std::size_t tail;
    contrast shares;
  };

  void add(std::size_t tail, double excess, metrics::tail_finding finding) {
    const bool has_tail = tail < seen_.tails.size();
    finding.slowest = has_tail ? seen_.tails[tail].share_of_run : 0;
    finding.text = sentence_for(finding, has_tail ? seen_.tails[tail].title : "");
    found_.push_back({tail, excess, std::move(finding)});
  }

  [[nodiscard]] double share_caught(const std::vector<silence>& pauses, const tail& slow) const {
    return slow.share_that([&](observed index) {
      const sampled_request& request = seen_.request(index);
      // It may only have passed by, on its way to being slow for a reason of its own.
      return std::ranges::any_of(pauses, [&](const silence& pause) {
        return 3e6 * overlap_of(request, pause) >= static_cast<double>(request.latency_us);
      });
    });
  }

  [[nodiscard]] bool matters(const pause_series& series) const {
    if (series.period_s || series.length_s >= notable_pause_s) return true;
    return series.length_s >= shortest_lone_pause_s && !seen_.tails.empty() &&
           share_caught(series.pauses, seen_.tails.front()) >= 0.5;
  }

  /// Whether those that waited through the pause had the trait, and its holders are as slow at any time.
  [[nodiscard]] bool accounts_for(const trait& marks, const silence& pause,
                                  const std::vector<observed>& waited) const {
    const auto holding =
        std::ranges::count_if(waited, [&](observed index) { return marks.is_held_by(index); });
    if (!marks.comes_first() || 5 * holding < 4 * std::ssize(waited)) return false;
    double slow_less_quick = 0;
    for (const observed index : marks.holders) {
      const bool is_slow = static_cast<double>(seen_.request(index).latency_us) >= 5e5 * pause.length_s();
      slow_less_quick += std::max(seen_.all[index].weight, 1.0) * (is_slow ? 1 : -1);
    }
    return slow_less_quick > 0;
  }

  /// Users that reach a slow step together, or reconnect together, make a silence that is no pause.
  void drop_pauses_of_traits() {
    std::vector<silence> unexplained;
    std::vector<silence> explained;
    std::vector<bool> explains(traits_.size());
    std::size_t unseen = 0;
    for (const silence& pause : pauses_) {
      std::vector<observed> waited;
      for (observed i = 0; i < seen_.all.size(); ++i) {
        if (2 * overlap_of(seen_.request(i), pause) >= pause.length_s()) waited.push_back(i);
      }
      unseen += waited.empty() ? 1 : 0;
      bool is_explained = false;
      for (std::size_t i = 0; i < traits_.size() && !waited.empty() && 3 * pause.lag_s < pause.length_s();
           ++i) {
        if (accounts_for(traits_[i], pause, waited)) explains[i] = is_explained = true;
      }
      (is_explained ? explained : unexplained).push_back(pause);
    }
    if (explained.empty()) return;
    // What has made a silence that matters is no chance, although it may be only one episode.
    if (matters(main_series(explained))) is_proven_ = explains;
    // Those of which no request was sampled go with the most.
    const bool are_most = explained.size() > unexplained.size() - unseen;
    pauses_ = std::move(unexplained);
    std::erase_if(pauses_, [&](const silence& pause) {
      return are_most && std::ranges::none_of(seen_.all, [&](const observation& each) {
               return 2 * overlap_of(*each.request, pause) >= pause.length_s();
             });
    });
  }

  void name_pauses() {
    if (pauses_.empty()) return;
    const pause_series series = main_series(pauses_);
    if (!matters(series)) return;
    metrics::tail_finding finding{.kind = finding_kind::pause,
                                  .pauses = series.pauses.size(),
                                  .first_s = series.pauses.front().from_s,
                                  .length_s = series.length_s,
                                  .period_s = series.period_s};
    std::size_t tail = 0;
    while (tail < seen_.tails.size() && share_caught(series.pauses, seen_.tails[tail]) < 0.15) ++tail;
    const double share = tail < seen_.tails.size() ? share_caught(series.pauses, seen_.tails[tail]) : 0;
    finding.share_of_slow = share;
    add(tail, share, std::move(finding));
  }

  void name_lag() {
    for (std::size_t i = 0; i < seen_.tails.size(); ++i) {
      const double share = seen_.tails[i].share_that([&](observed index) {
        const sampled_request& request = seen_.request(index);
        return is_lagged(request) && (i == 0 || static_cast<double>(request.lag_us) >= 1e6 * notable_pause_s);
      });
      if (share < (i == 0 ? 0.5 : 0.15)) continue;
      add(i, share, {.kind = finding_kind::generator, .share_of_slow = share});
      return;
    }
  }

  /// Any tail may prove the trait, and it is described by the first in which it stands out.
  [[nodiscard]] std::optional<suspect> examine(std::size_t index) const {
    const trait& marks = traits_[index];
    const double significance = trait_significance / static_cast<double>(traits_.size() * seen_.tails.size());
    std::optional<suspect> found;
    for (std::size_t i = 0; i < seen_.tails.size() && !found; ++i) {
      if (const std::optional<contrast> shares = contrast_of(marks, seen_.tails[i], seen_))
        found = {&marks, i, *shares};
    }
    const auto proves_it = [&](const tail& slow) {
      return is_beyond_chance(marks, slow, seen_, significance);
    };
    const bool is_real = found && (is_proven_[index] || std::ranges::any_of(seen_.tails, proves_it));
    return is_real && !tells_the_time(marks, seen_) ? found : std::nullopt;
  }

  /// Of those that explain about the most, one of the narrowest. Its holders are then set aside, so that the
  /// next is no other name for the same requests.
  bool name_a_trait() {
    std::vector<suspect> all;
    for (std::size_t i = 0; i < traits_.size(); ++i) {
      if (const std::optional<suspect> found = examine(i)) all.push_back(*found);
    }
    if (all.empty()) return false;
    const suspect widest = std::ranges::min(
        all, {}, [](const suspect& each) { return std::pair(each.tail, -each.shares.excess); });
    std::erase_if(all, [&](const suspect& each) {
      return each.tail != widest.tail || each.shares.excess < 0.9 * widest.shares.excess;
    });
    const double narrowest = std::ranges::min(all, {}, [](const suspect& each) {
                               return each.shares.share_of_all;
                             }).shares.share_of_all;
    std::erase_if(all, [&](const suspect& each) { return each.shares.share_of_all > 1.4 * narrowest; });
    const suspect named = std::ranges::min(all, {}, [](const suspect& each) {
      return std::tuple(each.marks->kind, each.marks->rank, each.marks->value.size());
    });

    add(named.tail, named.shares.excess,
        {.kind = named.marks->kind,
         .name = named.marks->name,
         .value = named.marks->value,
         .share_of_slow = named.shares.share_of_slow,
         .share_of_all = named.shares.share_of_all});
    for (const observed index : named.marks->holders) seen_.all[index].is_explained = true;
    return true;
  }

  observations seen_;
  std::vector<trait> traits_;
  /// For each trait: whether a silence has shown it to be a cause.
  std::vector<bool> is_proven_;
  std::vector<silence> pauses_;
  std::vector<ranked> found_;
};

}  // namespace

std::vector<metrics::tail_finding> explain_tail(const metrics::run_result& result) {
  return tail_detective(result).take_findings();
}

}  // namespace cowrk::analysis
