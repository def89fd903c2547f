#include "analysis/tail/findings.hpp"

#include <functional>
#include <tuple>

#include "analysis/tail/caught.hpp"
#include "analysis/tail/evidence.hpp"
#include "analysis/tail/sentences.hpp"

namespace cowrk::analysis {
namespace {

using metrics::finding_kind;
using metrics::sampled_request;
using metrics::silence;

constexpr std::size_t most_findings = 3;
/// The chance of a false finding among all the traits that are tried.
constexpr double trait_significance = 0.002;

bool is_lagged(const sampled_request& request) {
  return request.lag_us >= 1000 && 2 * request.lag_us >= request.latency_us;
}

class tail_detective {
 public:
  explicit tail_detective(const metrics::run_result& result)
      : seen_(result.tail), traits_(traits_of(seen_, !result.tail.is_of_slices)), result_(result) {
    in_step sorted = sort_out_pauses(find_pauses(result), traits_, seen_);
    silences_of_trait_ = std::move(sorted.silences);
    pauses_ = std::move(sorted.pauses);
    for (observation& each : seen_.all)
      each.was_caught = is_lagged(*each.request) || is_caught_in(pauses_, *each.request);
    std::erase_if(pauses_, std::mem_fn(&silence::is_our_own));
    if (!pauses_.empty()) seen_.add_tail_of_the_rest(result.tail.sample);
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
    bool may_be_pause = false;
  };

  void add(std::size_t tail, double excess, metrics::tail_finding finding) {
    const bool has_tail = tail < seen_.tails.size();
    finding.slowest = has_tail ? seen_.tails[tail].share_of_run : 0;
    finding.text = sentence_for(finding, has_tail ? seen_.tails[tail].title : "");
    found_.push_back({tail, excess, std::move(finding)});
  }

  void name_pauses() {
    if (pauses_.empty()) return;
    const pause_series series = main_series(pauses_);
    if (!matters(series, seen_)) return;
    metrics::tail_finding finding{.kind = finding_kind::pause,
                                  .pauses = series.pauses.size(),
                                  .first_s = series.pauses.front().from_s,
                                  .length_s = series.length_s,
                                  .period_s = series.period_s};
    std::size_t tail = 0;
    while (tail < seen_.tails.size() && share_caught(series.pauses, seen_.tails[tail], seen_) < 0.15) ++tail;
    const double share =
        tail < seen_.tails.size() ? share_caught(series.pauses, seen_.tails[tail], seen_) : 0;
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
    if (!found) return found;
    // A silence that matters is no chance either. But one alone does not show that the trait made it.
    const bool is_tested = std::ranges::any_of(seen_.tails, proves_it);
    found->may_be_pause = !is_tested && silences_of_trait_[index] < fewest_episodes;
    if (!is_tested && silences_of_trait_[index] == 0) return std::nullopt;
    if (result_.paced && may_be_in_phase(marks, seen_, result_)) return std::nullopt;
    return tells_the_time(marks, seen_) ? std::nullopt : found;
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
         .share_of_all = named.shares.share_of_all,
         .may_be_pause = named.may_be_pause});
    for (const observed index : named.marks->holders) seen_.all[index].is_explained = true;
    return true;
  }

  observations seen_;
  std::vector<trait> traits_;
  const metrics::run_result& result_;
  std::vector<std::size_t> silences_of_trait_;
  std::vector<silence> pauses_;
  std::vector<ranked> found_;
};

}  // namespace

std::vector<metrics::tail_finding> explain_tail(const metrics::run_result& result) {
  return tail_detective(result).take_findings();
}

}  // namespace cowrk::analysis
