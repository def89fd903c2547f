#pragma once

#include "client/request_tracker.hpp"
#include "wire/content_decoder.hpp"
#include "wire/events/event_reader.hpp"
#include "wire/events/json_splitter.hpp"
#include "wire/grpc/frames.hpp"
#include "wire/grpc/schema.hpp"
#include "wire/held_input.hpp"

namespace cowrk::client {

/// Follows one response that is a stream of events or of gRPC's messages. It tells the tracker of each, and
/// holds them to the expectations.
class stream_examiner {
 public:
  /// The response's head has come, and is right. `next` gets the events, unless it is null.
  stream_examiner(request_tracker& tracker, std::size_t index, unsigned status, std::string_view head,
                  wire::response_sink* next);

  /// The next bytes of the body. An error fails the request at once, since a stream may never end.
  error on_data(std::string_view bytes);
  /// Whether the thread's allowance for decoding has run out before the bytes have, or a message waits for a
  /// type. `on_data` then goes on with them, also when it is given no more.
  [[nodiscard]] bool is_behind() const noexcept {
    return unpacker_ || lookup_.valid() || (decoder_ && decoder_->is_behind());
  }
  [[nodiscard]] bool waits_for_type() const noexcept { return lookup_.valid(); }
  [[nodiscard]] std::size_t held_size() const noexcept {
    return held_.size() + (decoder_ ? decoder_->held_size() : 0);
  }
  /// As `on_data`, for a protocol that has found the event by itself.
  error on_event(const wire::event& latest, time_point now);
  /// At the stream's end: what makes it wrong, if anything.
  error conclude();
  /// Keeps a sample of that miss, and returns its cause.
  error report(const wire::miss& found, std::string_view evidence = {});
  [[nodiscard]] bool has_reported() const noexcept { return has_reported_; }

 private:
  /// What has come cannot be taken. The request is cut off, and its answer is wrong.
  error refuse_on(error problem);
  error read_events(std::string_view bytes, time_point now);
  template <class Reader>
  error read_events_with(Reader& reader, std::string_view bytes, time_point now);
  error read_grpc_messages(std::string_view bytes, time_point now);
  error on_grpc_message(time_point now);
  error unpack_grpc_message(time_point now);
  error on_plain_grpc_message(std::string_view message, time_point now);
  error resume_grpc_message();
  /// Whether it matters what an Any of an unknown type holds in that message.
  [[nodiscard]] bool needs_type(std::string_view json) const;
  [[nodiscard]] bool may_wait() const noexcept {
    return tracker_.thread().decoding.lets_jobs_wait() &&
           tracker_.thread().loop.now() < tracker_.send_deadline();
  }
  error on_model_event(const wire::event& latest, time_point now);
  /// What is wrong with a model's answer that has ended, if anything.
  error conclude_model_answer();
  [[nodiscard]] bool is_traced() const noexcept {
    return tracker_.thread().options.trace == tracing::exchanges;
  }
  [[nodiscard]] bool reads_content() const noexcept {
    return next_ != nullptr || expected_.reads_body() || is_traced();
  }

  request_tracker& tracker_;
  std::size_t index_;
  const wire::expectations& expected_;
  wire::response_sink* next_;
  unsigned status_;
  std::string head_;
  std::unique_ptr<wire::content_decoder> decoder_;
  wire::event_reader events_;
  /// Set in place of that, if a model's answer is JSON.
  std::unique_ptr<wire::json_splitter> objects_;
  /// Why the first of its objects is no answer. The rest is skipped, and the response is a wrong one.
  error no_answer_;
  wire::grpc_reader grpc_messages_;
  std::string message_;
  /// Set while `message_` is being decompressed. What came behind it is held.
  std::unique_ptr<wire::whole_decoder> unpacker_;
  /// Valid while `message_` waits for the type of an Any.
  wire::type_lookup lookup_;
  time_point came_at_;
  wire::held_input held_;
  wire::expectations::search search_;
  /// For the sample of an expectation that was never met.
  std::string last_event_;
  /// Whether a model's answer is over, even if a choice has had no finish reason.
  bool is_done_ = false;
  bool has_reported_ = false;
};

}  // namespace cowrk::client
