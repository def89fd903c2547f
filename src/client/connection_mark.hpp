#pragma once

#include <map>

#include "core/clock.hpp"
#include "metrics/sampled_request.hpp"
#include "net/address.hpp"

namespace cowrk::client {

/// What a request is to remember of the connection that it went out on. Every user holds one, so it is small.
struct connection_mark {
  time_point ready_at;
  std::uint32_t connect_us = 0;
  std::uint32_t tls_us = 0;
  /// These two count from one, among the thread's own. Zero stands for none.
  std::uint32_t nth = 0;
  std::uint16_t address = 0;
  /// Until its first response.
  bool is_new = false;
};

/// Gives one thread's connections their marks.
class connection_register {
 public:
  static constexpr std::size_t most_addresses = 1024;

  /// No other thread may have a number from `first` on in steps of `step`.
  void number_from(std::uint64_t first, std::uint64_t step) noexcept {
    first_ = first;
    step_ = step;
  }
  connection_mark enter(const net::address& remote, time_point started, time_point connected,
                        time_point ready);

  /// Counted from one over the whole run.
  [[nodiscard]] std::uint64_t number_of(const connection_mark& mark) const noexcept {
    return mark.nth > 0 ? first_ + (mark.nth - 1) * step_ : 0;
  }
  /// Null if the thread has met too many.
  [[nodiscard]] metrics::shared_text address_of(const connection_mark& mark) const {
    return mark.address > 0 ? texts_[mark.address - 1U] : nullptr;
  }

 private:
  std::uint16_t index_of(const net::address& remote);

  std::uint64_t first_ = 1;
  std::uint64_t step_ = 1;
  std::uint32_t entered_ = 0;
  /// By the addresses' bytes.
  std::map<std::string, std::uint16_t, std::less<>> indexes_;
  std::vector<metrics::shared_text> texts_;
};

}  // namespace cowrk::client
