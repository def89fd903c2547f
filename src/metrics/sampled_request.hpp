#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk::metrics {

/// Requests that are alike share their texts. It may be null.
using shared_text = std::shared_ptr<const std::string>;

inline std::string_view view_of(const shared_text& text) { return text ? *text : std::string_view(); }

/// One request, with all that may say why it took as long as it did. Times are in microseconds.
struct sampled_request {
  /// How much of a response's head is kept.
  static constexpr std::size_t head_size = 4096;
  /// Likewise of a request's line.
  static constexpr std::size_t line_size = 2048;

  struct names {
    /// Empty if it belongs to no step or target.
    std::string step;
    /// "GET /items?page=2". Empty for a message, and for an arrival that was never sent.
    std::string line;
    /// Empty if nothing went wrong.
    std::string error;
    /// Until secrets are masked: what a script sent, and the credentials that its user held.
    std::string sent;
    std::vector<std::string> secrets;

    bool operator==(const names&) const = default;
  };

  std::uint64_t latency_us = 0;
  /// When its latency began, from the start of the run.
  double due_s = 0;

  // These four and `body_us` add up to the latency.
  std::uint64_t waiting_us = 0;
  std::uint64_t connect_us = 0;
  std::uint64_t tls_us = 0;
  std::uint64_t first_byte_us = 0;
  /// The part of the latency in which cowrk itself was late or held up.
  std::uint64_t lag_us = 0;

  /// Counted from one over the whole run. Zero if it had none.
  std::uint64_t connection = 0;
  /// For a new connection: how long it took to open, within the latency or before it.
  std::uint32_t opening_connect_us = 0;
  std::uint32_t opening_tls_us = 0;
  /// Known only for a whole response that has its head.
  std::uint64_t body_size = 0;
  /// Zero if there was no response, or it had none.
  std::uint16_t status = 0;
  bool has_whole_response = false;
  /// Nothing had been answered on its connection when it was sent.
  bool is_on_new_connection = false;
  /// Some fields of the head were too long to keep.
  bool lacks_fields = false;

  /// Never null.
  std::shared_ptr<const names> named = no_names();
  shared_text address;
  shared_text head;

  [[nodiscard]] std::uint64_t body_us() const {
    return latency_us - (waiting_us + connect_us + tls_us + first_byte_us);
  }
  [[nodiscard]] double end_s() const { return due_s + static_cast<double>(latency_us) / 1e6; }

 private:
  static std::shared_ptr<const names> no_names() {
    static const names none;
    return {std::shared_ptr<const names>(), &none};
  }
};

/// The slowest requests of a run.
class slowest_requests {
 public:
  static constexpr std::size_t most = 20;

  [[nodiscard]] bool takes(std::uint64_t latency_us) const noexcept { return latency_us >= least_taken_us_; }
  void refuse_all() noexcept { least_taken_us_ = UINT64_MAX; }
  /// Does nothing unless it `takes` the request.
  void add(const sampled_request& request);
  void merge(const slowest_requests& other);

  [[nodiscard]] bool empty() const noexcept { return kept_.empty(); }
  /// Slowest first.
  [[nodiscard]] std::vector<sampled_request> sorted() const;
  /// `change` must leave the latency as it is.
  template <class Change>
  void for_each(Change change) {
    for (sampled_request& each : kept_) change(each);
  }

 private:
  std::uint64_t least_taken_us_ = 0;
  std::size_t quickest_ = 0;
  std::vector<sampled_request> kept_;
};

}  // namespace cowrk::metrics
