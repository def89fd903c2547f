#pragma once

#include "client/channel.hpp"

namespace cowrk::engine {

/// Follows the redirects that one user's requests get. It stands before that user's own sinks.
class redirect_follower final : public client::response_sinks, private wire::response_sink {
 public:
  /// `next` may be null. `elsewhere` holds the routes to origins that only redirects lead to.
  redirect_follower(client::context& thread, std::unique_ptr<client::response_sinks> next,
                    client::route_table& elsewhere)
      : next_(std::move(next)), elsewhere_(elsewhere), connection_(thread, elsewhere) {}

  /// After the tracker's request has ended on `channel`, which leads to `origin`. Each hop is a request of
  /// its step.
  task<> follow(client::request_tracker& tracker, client::channel& channel, const net::url& origin);

 private:
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  bool on_head(unsigned status, std::string_view head) override;
  error on_data(std::string_view bytes) override { return next_->at(0).on_data(bytes); }
  error on_trailer(std::string_view name, std::string_view value) override {
    return next_->at(0).on_trailer(name, value);
  }
  void on_end() override;

  void write_hop(const client::request_tracker& tracker, const net::url& to, bool changes_origin);

  std::unique_ptr<client::response_sinks> next_;
  client::route_table& elsewhere_;
  client::connection connection_;
  unsigned status_ = 0;
  /// Of the response that is arriving, and of the last whole one.
  std::string arriving_location_;
  std::string location_;
  wire::request_batch hop_;
};

}  // namespace cowrk::engine
