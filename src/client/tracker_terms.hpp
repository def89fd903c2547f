#pragma once

#include <string>
#include <vector>

#include "core/clock.hpp"
#include "wire/model/model_event.hpp"
#include "wire/request_batch.hpp"
#include "wire/response_sink.hpp"
#include "wire/status.hpp"

// What a tracker and its user hand each other.
namespace cowrk::client {

/// Permission to send a batch now.
struct ticket {
  /// `never` in a closed loop, where latency counts from the send.
  time_point due = never;
  /// False during the warm-up.
  bool counted = true;
  /// How long after it could have gone the pacer gave it out.
  std::uint32_t lag_us = 0;
  /// How many of the batch's requests were counted as timeouts while they were in the backlog.
  std::size_t already_timed_out = 0;
};

/// What came in answer to a request that went wrong.
struct evidence {
  unsigned status = 0;
  std::string_view head;
  std::string_view body;
  std::string_view reason;
};

/// Where a user's responses go.
class response_sinks {
 public:
  /// Responses that arrive side by side, as HTTP/2's do, have different positions. Others all have zero.
  virtual wire::response_sink& at(std::size_t position) = 0;
  /// For a sample: the secrets that it may hold, and that only the user knows to be such.
  virtual std::vector<std::string> secrets_in(const evidence& /*seen*/) { return {}; }
  /// A response has begun to come, and the user will need its state.
  virtual void prefetch() const noexcept {}
  virtual ~response_sinks() = default;

  // These are here and not in the tracker, so that a plain connection takes no memory for them.

  /// If set, an answer in time with one of these statuses is a renewal. It gives the batch's one arrival no
  /// outcome, since the user is to log in and ask again.
  const wire::status_set* renews_on = nullptr;
  /// If set, the request log and the slowest requests show this for the target, which holds a secret.
  const std::string* logged_target = nullptr;
};

/// A model's answer, for a workload that goes on from it.
struct model_reply {
  bool keeps_text = false;
  /// The content of its first choice.
  std::string text;
  /// These are set once it has ended well.
  bool is_whole = false;
  wire::model_usage usage;
  double tokens_a_choice = 0;
};

/// The latest redirect that an arrival got.
struct held_redirect {
  unsigned status = 0;
  std::string location;
  /// Kept only for --redirect-cookies.
  std::string head;
  time_point first_byte;
  time_point answered_at;
  bool is_pending = false;
  /// How many it has followed.
  unsigned hops = 0;
  /// The batch that it began with.
  const wire::request_batch* first_batch = nullptr;
  /// The statuses that need no look, less those of redirects.
  wire::status_set unexamined;
};

}  // namespace cowrk::client
