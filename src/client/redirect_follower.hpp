#pragma once

#include "client/channel.hpp"

namespace cowrk::client {

/// Whether a header is left out when a redirect leads to another origin. The user has not chosen that server,
/// so it gets nothing that is named like a credential, or known to be one.
bool stays_behind_on_redirect(std::string_view name, std::string_view value);

/// Follows an arrival's redirects, whoever asked for it. Derived classes say how its requests are written,
/// and on which connections they go.
class redirect_follower {
 public:
  redirect_follower() = default;
  redirect_follower(const redirect_follower&) = delete;
  redirect_follower& operator=(const redirect_follower&) = delete;
  virtual ~redirect_follower() = default;

  /// For a tracker that `is_redirected`. Returns when its arrival has ended, after at most `limit` hops.
  task<> follow(request_tracker& tracker, unsigned limit);

 protected:
  struct hop {
    net::url to;
    bool changes_origin;
    /// It is a GET without a body, whatever the last request was.
    bool becomes_get;
  };

  /// The URL that the server takes the latest request to have. It may throw a setup_error.
  [[nodiscard]] virtual net::url address_of(const request_tracker& tracker) const = 0;
  /// The next request. It must stay as it is until the next call, and so must the arrival's first.
  virtual const wire::request_batch& write_hop(const request_tracker& tracker, const hop& next) = 0;
  /// Sends the tracker's request, or gives it up, and returns when it has ended.
  virtual task<> send_hop(request_tracker& tracker, const hop& next) = 0;

 private:
  /// Null if it cannot be followed.
  const wire::request_batch* prepare(const request_tracker& tracker, hop& next);
};

}  // namespace cowrk::client
