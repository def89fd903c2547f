#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/clock.hpp"

namespace cowrk::metrics {

/// One request that went wrong.
struct failure_sample {
  /// How much is kept of each head and each body.
  static constexpr std::size_t head_size = 4096;
  static constexpr std::size_t body_size = 2048;
  static constexpr std::size_t sent_size = 65536;

  /// Empty if the request belongs to no step or target.
  std::string step;
  std::string cause;
  /// The expectation that it missed, if the cause does not tell.
  std::string reason;
  /// Seconds from the start of the run.
  double at_s = 0;
  /// The request's head. Empty for a failed connect.
  std::string request;
  /// Zero if there was no response.
  unsigned status = 0;
  std::string head;
  /// Decoded, if it could be.
  std::string body;
  /// Until secrets are masked: what was sent, so that the filter can learn them.
  std::vector<std::string> sent;
  /// Likewise: the credentials that its user has captured, or was about to.
  std::vector<std::string> secrets;
};

/// Adds those of `from` that are distinct. It keeps the first few of each step and cause, in a bounded list.
void merge_failures(std::vector<failure_sample>& into, const std::vector<failure_sample>& from);

/// Decides which of a thread's failures are worth a look, so that a run that only fails stays fast.
class failure_sampler {
 public:
  static constexpr std::size_t noted_size = 16384;

  /// `cause` must live as long as the program. Failures that have no response are all alike.
  [[nodiscard]] bool wants(std::uint16_t step, std::string_view cause, bool has_response,
                           time_point now) const;
  /// For a failure that it `wants`.
  void add(std::uint16_t step, std::string_view cause, failure_sample sample, time_point now);
  std::vector<failure_sample> take();

  /// A script's secrets show only in its requests, and a response may repeat those of an earlier one. So the
  /// first few requests of each step are kept.
  [[nodiscard]] bool wants_request(std::uint16_t step) const {
    return noted_[step % noted_.size()] < most_noted;
  }
  void note_request(std::uint16_t step, std::string_view text);
  [[nodiscard]] bool has_noted_requests() const noexcept { return !requests_.empty(); }
  std::vector<std::string> take_requests() { return std::exchange(requests_, {}); }

 private:
  static constexpr std::uint8_t most_noted = 16;

  struct kind {
    std::vector<failure_sample> samples;
    std::uint64_t looks = 0;
    time_point next_look;
  };

  std::map<std::pair<std::uint16_t, std::string_view>, kind> kinds_;
  std::array<std::uint8_t, 64> noted_{};
  std::vector<std::string> requests_;
};

}  // namespace cowrk::metrics
