#include "metrics/sampled_request.hpp"

#include <algorithm>

namespace cowrk::metrics {

void slowest_requests::add(const sampled_request& request) {
  if (!takes(request.latency_us)) return;
  if (kept_.size() < most) {
    kept_.push_back(request);
    if (kept_.size() < most) return;
  } else {
    kept_[quickest_] = request;
  }
  const auto quickest = std::ranges::min_element(kept_, {}, &sampled_request::latency_us);
  quickest_ = static_cast<std::size_t>(quickest - kept_.begin());
  least_taken_us_ = quickest->latency_us + 1;
}

void slowest_requests::merge(const slowest_requests& other) {
  for (const sampled_request& each : other.kept_) add(each);
}

std::vector<sampled_request> slowest_requests::sorted() const {
  std::vector<sampled_request> all;
  all.reserve(kept_.size());
  for (const sampled_request& each : kept_) {
    const auto is_ahead = [&](const sampled_request& other) {
      return other.latency_us != each.latency_us ? other.latency_us > each.latency_us
                                                 : other.due_s <= each.due_s;
    };
    all.insert(std::ranges::partition_point(all, is_ahead), each);
  }
  return all;
}

}  // namespace cowrk::metrics
