#pragma once

#include <future>
#include <mutex>
#include <vector>

#include "client/options.hpp"

namespace cowrk::client {

struct route;

/// Looks a server's name up again from time to time, on a thread of its own. The threads of a run share
/// one, so that they agree and the resolver is asked only once.
class name_watch {
 public:
  /// The system's resolver does not tell how long an answer holds.
  static constexpr duration period = std::chrono::seconds(2);

  struct news {
    /// Where new connections should go; empty until a lookup has ended.
    std::vector<net::address> addresses;
    bool is_looking = false;
  };

  /// Never waits. If `may_start`, it starts a lookup that is due.
  news poll(const options& run, const route& to, time_point now, bool may_start);

 private:
  std::mutex guard_;
  std::shared_future<std::vector<net::address>> lookup_;
  std::vector<net::address> addresses_;
  time_point due_ = never;
};

}  // namespace cowrk::client
