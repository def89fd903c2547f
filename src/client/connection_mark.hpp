#pragma once

#include <map>

#include "core/clock.hpp"
#include "metrics/sampled_request.hpp"
#include "net/address.hpp"

namespace cowrk::client {

/// What a request is to remember of the connection that it went out on.
struct connection_mark {
  /// Counted from one over the whole run.
  std::uint64_t number = 0;
  /// It lasts as long as the thread. Null if the thread has met too many.
  const metrics::shared_text* address = nullptr;
  time_point ready_at;
  std::uint32_t connect_us = 0;
  std::uint32_t tls_us = 0;
  /// Until its first response.
  bool is_new = false;
};

/// Gives one thread's connections their marks.
class connection_register {
 public:
  static constexpr std::size_t most_addresses = 1024;

  /// No other thread may have a number from `first` on in steps of `step`.
  void number_from(std::uint64_t first, std::uint64_t step) noexcept {
    next_ = first;
    step_ = step;
  }
  connection_mark enter(const net::address& remote, time_point started, time_point connected,
                        time_point ready);

 private:
  const metrics::shared_text* text_of(const net::address& remote);

  std::uint64_t next_ = 1;
  std::uint64_t step_ = 1;
  /// By their bytes.
  std::map<std::string, metrics::shared_text, std::less<>> addresses_;
};

}  // namespace cowrk::client
