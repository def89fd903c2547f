#include "client/multiplexed_connection.hpp"

namespace cowrk::client {

void multiplexed_connection::begin() {
  live_ = true;
  answered_ = retired_ = false;
  heard_at_ = thread_.loop.now();
  sent_since_idle_.reset();
  submitted_ = 0;
}

time_point multiplexed_connection::next_send() const noexcept {
  // With few streams open there is nobody to share a send with. The wait is kept small beside the latency.
  constexpr std::size_t busy = 8;
  if (streams_->open_streams() < busy) return {};
  return last_send_ + std::min<duration>(last_latency_ / 32, std::chrono::microseconds(200));
}

void multiplexed_connection::submit(stream_call& call) {
  ++submitted_;
  call.tracker->note_connection(mark_);
  if (!has_streams()) sent_since_idle_ = 0;
  streams_->submit(call, call.tracker->batch(), call.tracker->request(call.index));
  output_ready_.notify_one();
  if (!takes_streams()) changed_();
}

void multiplexed_connection::cancel(stream_call& call) {
  streams_->cancel(call);
  output_ready_.notify_one();
  if (retired_ && !has_streams()) end(errors::cancelled);
  changed_();
}

void multiplexed_connection::note_timeout(const stream_call& call) {
  const bool waited_all_along = thread_.loop.now() >= call.tracker->send_deadline();
  if (waited_all_along && (heard_at_ <= call.tracker->launched_at() || !streams_->has_sent(call))) retire();
}

void multiplexed_connection::retire() {
  if (!live_ || std::exchange(retired_, true)) return;
  if (!has_streams()) end(errors::cancelled);
  changed_();
}

void multiplexed_connection::note_progress() {
  if (std::exchange(progress_, streams_->progress()) != streams_->progress()) {
    thread_.ledger.note_progress();
    thread_.ledger.counted().tail.silences.note_input(heard_at_);
  }
}

void multiplexed_connection::on_first_byte(wire::request_stream& stream) {
  auto& call = static_cast<stream_call&>(stream);
  call.first_byte = heard_at_;
  call.is_watched =
      call.tracker->wants_heads(call.index, 1, heard_at_) ||
      (call.tracker->may_want_head_later(call.index, heard_at_) && !streams_->ends_in_this_input(stream));
  // Answers mostly come in the order of their requests, and with many streams those are not in the cache.
  const auto* const next = static_cast<const stream_call*>(streams_->stream_after(stream));
  if (next == nullptr) return;
  prefetch_whole(next->tracker);
  prefetch_whole(static_cast<const stream_call*>(streams_->stream_after(*next)));
}

void multiplexed_connection::on_watched_head(wire::request_stream& stream, std::string_view head) {
  const auto& call = static_cast<const stream_call&>(stream);
  call.tracker->note_head(call.index, call.status, head);
}

void multiplexed_connection::on_answered(wire::request_stream& stream) {
  auto& call = static_cast<stream_call&>(stream);
  call.inspector.end_body();
  if (call.inspector.is_behind() || call.inspector.refusal()) [[unlikely]] {
    call.put_off_at = heard_at_;
  } else {
    count_answer(call, heard_at_);
  }
}

void multiplexed_connection::count_answer(stream_call& call, time_point heard_at) {
  // Its events were timed as they were read, which is after `heard_at`.
  const time_point now = call.tracker->has_events() ? thread_.loop.now() : heard_at;
  if (call.tracker->is_past_grpc_deadline(call.index, now)) {
    call.tracker->fail(call.index, error_kind::timeout, errors::timeout, now);
    return;
  }
  const error miss =
      call.grpc.is_grpc() ? call.inspector.conclude(call.status, call.grpc) : call.inspector.conclude();
  call.tracker->note_body_size(call.index, call.body_size);
  call.tracker->respond(call.index, call.status, call.first_byte, now, 1, miss);
  last_latency_ = heard_at - call.tracker->launched_at();
  answered_ = true;
  mark_.is_new = false;
  route_.answered_at = std::max(route_.answered_at, heard_at);
}

void multiplexed_connection::on_closed(wire::request_stream& stream) {
  auto& call = static_cast<stream_call&>(stream);
  if (!call.answered && !call.refused) {
    // The events that came before the failure still count.
    if (call.inspector.is_behind() || call.inspector.refusal()) {
      call.put_off_at = thread_.loop.now();
    } else {
      call.tracker->fail(call.index, error_kind::read, call.problem, thread_.loop.now());
    }
  }
  call.closed->notify_one();
  changed_();
}

void multiplexed_connection::catch_up(stream_call& call) {
  const error refusal = call.inspector.refusal();
  if (!(refusal ? call.is_open() : call.is_put_off()) || call.inspector.is_behind()) return;
  const time_point ended_at = std::exchange(call.put_off_at, never);
  if (call.answered && !refusal) {
    count_answer(call, ended_at);
    return;
  }
  if (call.linked()) cancel(call);
  call.answered = false;
  call.tracker->fail(call.index, error_kind::read, refusal ? refusal : call.problem, thread_.loop.now());
}

bool multiplexed_connection::holds_much() const {
  constexpr std::size_t most_held = std::size_t{256} * 1024;
  std::size_t held = 0;
  streams_->for_each_stream([&](const wire::request_stream& stream) {
    held += static_cast<const stream_call&>(stream).inspector.held_size();
  });
  return held > most_held;
}

task<> multiplexed_connection::wait_for_decoding() {
  while (live_ && is_far_behind()) co_await thread_.loop.sleep_for(std::chrono::milliseconds(1));
}

}  // namespace cowrk::client
