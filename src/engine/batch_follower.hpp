#pragma once

#include "client/cookie_jar.hpp"
#include "client/other_origins.hpp"
#include "client/redirect_follower.hpp"

namespace cowrk::engine {

/// Follows one user's redirects by rewriting the text of its last request.
class batch_follower final : private client::redirect_follower {
 public:
  /// `elsewhere` holds the routes to origins that only redirects lead to.
  batch_follower(client::context& thread, client::route_table& elsewhere) : connection_(thread, elsewhere) {}

  /// After the tracker's request was redirected on `channel`, which leads to `origin`.
  task<> follow(client::request_tracker& tracker, client::channel& channel, const net::url& origin);

 private:
  [[nodiscard]] net::url address_of(const client::request_tracker& tracker) const override;
  const wire::request_batch& write_hop(const client::request_tracker& tracker, const hop& next) override;
  task<> send_hop(client::request_tracker& tracker, const hop& next) override;
  /// Takes in the cookies of the latest redirect, and gives the Cookie header for the next hop. `head` is
  /// that of the request that was redirected.
  std::string cookies_for(const client::request_tracker& tracker, std::string_view head, const hop& next);
  /// A Host header may give our server a second name, and neither name leads away from it.
  [[nodiscard]] bool leaves_server(const hop& next) const {
    return next.changes_origin && next.to.origin() != server_->origin();
  }

  client::connection connection_;
  client::other_origins::visit visit_;
  client::channel* channel_ = nullptr;
  const net::url* server_ = nullptr;
  client::connect_backoff backoff_;
  wire::request_batch hop_;
  /// What the redirects of this arrival have set.
  client::cookie_jar jar_;
  /// The same, and those that they have deleted. Where one applies, it stands in for an own one of its name.
  client::cookie_jar replaced_;
  /// Its own Cookie header.
  std::string own_cookies_;
};

}  // namespace cowrk::engine
