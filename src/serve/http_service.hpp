#pragma once

#include "serve/service.hpp"
#include "wire/http1/request_reader.hpp"

namespace cowrk::serve {

/// What a reply says about its connection.
enum class persistence : std::uint8_t { implied, keep_alive, close };

/// A status line and fields. `extra_fields` are whole lines.
std::string reply_head(int status, std::string_view content_type, std::uint64_t length, persistence after,
                       std::string_view extra_fields = {});

/// A reply whose body is its own status, as text.
std::string status_reply(int status, bool head_request, persistence after,
                         std::string_view extra_fields = {});

/// Reads requests, keeps their replies in order, and deals with bad, idle and slow clients.
class http_service : public service {
 public:
  explicit http_service(const server_options& options) : options_(options) {}

  task<> serve(io::socket peer) final;

 protected:
  /// Appends the reply to `output`, if that needs no waiting. Pipelined replies then share a send.
  virtual bool reply_at_once(const wire::request_summary& /*request*/, persistence /*after*/,
                             std::string& /*output*/) {
    return false;
  }
  /// Sends the reply. `request` is valid only until the coroutine first suspends.
  virtual task<error> reply(io::socket& peer, const wire::request_summary& request, persistence after) = 0;

  const server_options& options_;

 private:
  [[nodiscard]] persistence persistence_for(const wire::request_summary& request) const;
  task<> refuse(io::socket& peer, std::string& output, int status);

  wire::request_cache last_request_;
};

}  // namespace cowrk::serve
