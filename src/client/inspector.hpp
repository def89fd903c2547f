#pragma once

#include "client/stream_examiner.hpp"
#include "wire/grpc/reply.hpp"

namespace cowrk::client {

/// Stands between a protocol and the user's sink. It holds each response to the run's expectations, keeps
/// samples of the wrong ones, and prints them for --debug. A response that needs none of that costs it no
/// memory.
///
/// Decoding that the thread has no time for is put off. The channel must then wait until the inspector is no
/// longer behind before it ends the request, and should not read much more meanwhile.
class inspector final : public wire::response_sink, private decoding_job {
 public:
  /// Notified when it has caught up.
  io::condition* caught_up = nullptr;
  /// A head that lies in here is not shown to the tracker, but left in `unshown_head`. The channel can still
  /// show it once it knows whether the response has ended, and is of any interest.
  std::string_view lasting_input;
  std::string_view unshown_head;

  /// The next calls are about that request. `next` may be null.
  void aim(request_tracker& tracker, std::size_t index, wire::response_sink* next) noexcept {
    tracker_ = &tracker;
    index_ = index;
    next_ = next;
    next_wants_body_ = next_wants_body_ && next != nullptr;
  }
  [[gnu::always_inline]] void prefetch_stream() const noexcept { prefetch_whole(stream_.get()); }
  /// Forgets a response that did not end.
  void reset() noexcept {
    current_.reset();
    stream_.reset();
    unlink();
    refusal_ = {};
    has_whole_body_ = false;
  }
  [[nodiscard]] bool is_behind() const noexcept { return linked(); }
  /// How many bytes wait to be decoded.
  [[nodiscard]] std::size_t held_size() const noexcept;
  /// An error of `on_data` that was found only while catching up.
  [[nodiscard]] error refusal() const noexcept { return refusal_; }
  /// The body is whole. Call it before `conclude`; it may put the inspector behind.
  void end_body() {
    has_whole_body_ = true;
    if (next_wants_body_ && !is_behind() && !next_->decode_body(decoding().allowance())) put_off();
  }
  /// At the end of a response: the cause that makes it wrong, if any.
  error conclude() {
    if (stream_) {
      const error miss = std::exchange(stream_, nullptr)->conclude();
      return miss || next_ == nullptr ? miss : next_->on_body_end();
    }
    if (const error miss = current_ ? judge() : error{}) return miss;
    return next_wants_body_ ? next_->on_body_end() : error{};
  }
  /// The same for a gRPC reply.
  error conclude(unsigned status, const wire::grpc_reply& reply);
  /// Whether it has refused the body, and kept a sample of that.
  [[nodiscard]] bool has_reported() const noexcept { return stream_ && stream_->has_reported(); }

  bool wants_head(unsigned status) override {
    return next_ != nullptr || !tracker_->unexamined_statuses(index_)[status];
  }
  bool on_head(unsigned status, std::string_view head) override;
  error on_data(std::string_view bytes) override;
  error on_trailer(std::string_view name, std::string_view value) override {
    return next_wants_body_ ? next_->on_trailer(name, value) : error{};
  }
  void on_end() override {
    if (next_ != nullptr) next_->on_end();
  }
  void on_failure() noexcept override {
    reset();
    if (next_ != nullptr) next_->on_failure();
  }

 private:
  [[nodiscard]] bool opens_stream(unsigned status, std::string_view head) const;
  [[nodiscard]] bool is_renewal(unsigned status) const {
    return tracker_->may_renew() && tracker_->takes_as_renewal(status, tracker_->thread().loop.now());
  }
  error judge();
  [[nodiscard]] decoding_queue& decoding() const noexcept { return tracker_->thread().decoding; }
  void put_off() {
    decoding().add(*this);
    tracker_->note_decoding(index_, true);
  }
  /// Takes more of the body, or with none goes on with what is held.
  error examine(std::string_view bytes);
  [[nodiscard]] bool has_undecoded() const noexcept;
  progress decode_more() override;
  [[nodiscard]] bool is_waiting() const noexcept override { return stream_ && stream_->waits_for_type(); }

  request_tracker* tracker_ = nullptr;
  std::size_t index_ = 0;
  wire::response_sink* next_ = nullptr;
  bool next_wants_body_ = false;
  bool has_whole_body_ = false;
  error refusal_;
  std::shared_ptr<examination> current_;
  std::unique_ptr<stream_examiner> stream_;
};

}  // namespace cowrk::client
