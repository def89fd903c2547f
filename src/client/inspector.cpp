#include "client/inspector.hpp"

#include <functional>

#include "client/trace.hpp"
#include "core/buffer_reuse.hpp"
#include "text/percent_encoding.hpp"
#include "wire/content_decoder.hpp"
#include "wire/fields.hpp"
#include "wire/response_buffer.hpp"

namespace cowrk::client {

/// What is known of the response that is arriving.
struct examination {
  /// Takes decoded bytes.
  error add(std::string_view plain) {
    if (size == 0) body.clear();
    body += plain.substr(0, room - body.size());
    size += plain.size();
    if (expected == nullptr) return size > room && !counts_all ? errors::cancelled : error{};
    expected->feed(search, plain);
    return expected->reads_json() && size > room ? wire::body_too_large : error{};
  }

  [[nodiscard]] bool is_behind() const noexcept { return !stop && decoder && decoder->is_behind(); }
  [[nodiscard]] std::size_t held_size() const noexcept { return decoder ? decoder->held_size() : 0; }

  unsigned status = 0;
  wire::miss miss;
  /// Null if the body has no say in the verdict.
  const wire::expectations* expected = nullptr;
  wire::expectations::search search;
  std::optional<wire::content_decoder> decoder;
  /// Why the rest of the body is not looked at.
  error stop;
  std::string head;
  std::string body;
  /// How much of the body to keep, and how much has come.
  std::size_t room = 0;
  std::size_t size = 0;
  bool counts_all = false;
};

namespace {

std::shared_ptr<examination> take_examination(context& thread) {
  if (thread.spare_examinations.empty()) return std::make_shared<examination>();
  std::shared_ptr<examination> spare = std::move(thread.spare_examinations.back());
  thread.spare_examinations.pop_back();
  return spare;
}

}  // namespace

bool inspector::opens_stream(unsigned status, std::string_view head) const {
  if (tracker_->replies() == reply_kind::whole || status != 200) return false;
  bool has_type = false;
  if (tracker_->replies() == reply_kind::grpc) {
    wire::for_each_value(head, "content-type",
                         [&](std::string_view type) { has_type = wire::is_grpc_type(type); });
  } else {
    const wire::event_framing framing = wire::framing_of(head);
    has_type = framing == wire::event_framing::server_sent ||
               (framing != wire::event_framing::none && tracker_->replies() == reply_kind::model_events);
  }
  return has_type && !tracker_->expected(index_).judge_head(status, head).cause;
}

bool inspector::on_head(unsigned status, std::string_view head) {
  has_whole_body_ = false;
  if (std::greater_equal()(head.data(), lasting_input.data()) &&
      std::less()(head.data(), lasting_input.data() + lasting_input.size())) {
    unshown_head = head;
  } else {
    tracker_->note_head(index_, status, head);
  }
  next_wants_body_ = next_ != nullptr && next_->on_head(status, head);
  if (opens_stream(status, head)) {
    // A model's answer that is not streamed is timed as one event, but a sink gets it as a body.
    const bool next_wants_events =
        next_ != nullptr &&
        (tracker_->replies() == reply_kind::grpc || wire::framing_of(head) != wire::event_framing::json) &&
        next_->on_stream_start();
    next_wants_body_ = next_wants_body_ && !next_wants_events;
    stream_ = std::make_unique<stream_examiner>(*tracker_, index_, status, head,
                                                next_wants_events ? next_ : nullptr);
    return true;
  }
  if (tracker_->unexamined_statuses(index_)[status]) return next_wants_body_;
  if (tracker_->holds_redirect(status, head) || is_renewal(status)) return next_wants_body_;

  const wire::expectations& expected = tracker_->expected(index_);
  current_ = take_examination(tracker_->thread());
  examination& seen = *current_;
  seen.status = status;
  seen.miss = expected.judge_head(status, head);
  const bool wants_events = tracker_->has_events() && tracker_->replies() != reply_kind::grpc;
  // Any other status is right only if it was asked for by name.
  if (wants_events && !seen.miss.cause && (status == 200 || !expected.lists_statuses()))
    seen.miss = {wire::not_event_stream, "expected status 200 and Content-Type: text/event-stream"};
  seen.expected = !seen.miss.cause && expected.reads_body() ? &expected : nullptr;
  seen.counts_all = tracker_->thread().options.trace == tracing::exchanges;
  seen.body.clear();
  seen.size = seen.room = 0;
  const bool reads = seen.expected != nullptr || seen.counts_all ||
                     (seen.miss.cause && tracker_->wants_sample(index_, seen.miss.cause, true));
  seen.stop = reads ? error{} : errors::cancelled;
  if (!reads) return next_wants_body_;

  seen.head = head.substr(0, seen.counts_all ? head.size() : metrics::failure_sample::head_size);
  seen.room = seen.counts_all ? longest_trace : metrics::failure_sample::body_size;
  if (seen.expected != nullptr && expected.reads_json()) seen.room = wire::max_kept_body_size;
  expected.start(seen.search);
  if (const std::string codings = wire::content_codings(status, head); !codings.empty())
    seen.decoder.emplace(codings);
  return true;
}

error inspector::on_data(std::string_view bytes) {
  if (refusal_) return refusal_;
  if (stream_ || current_) {
    if (const error failure = examine(bytes)) {
      unlink();
      return failure;
    }
    if (has_undecoded()) put_off();
  }
  return next_wants_body_ ? next_->on_data(bytes) : error{};
}

error inspector::examine(std::string_view bytes) {
  if (stream_) return stream_->on_data(bytes);
  if (!current_ || current_->stop) return {};
  examination& seen = *current_;
  const auto add = [&](std::string_view plain) { return seen.add(plain); };
  seen.stop = seen.decoder ? seen.decoder->feed(bytes, decoding().allowance(), add) : seen.add(bytes);
  // If none can be decoded, the bytes as they came say more than nothing.
  if (seen.size == 0 && !bytes.empty()) seen.body = bytes.substr(0, seen.room);
  return {};
}

bool inspector::has_undecoded() const noexcept {
  if (stream_) return stream_->is_behind();
  return current_ && current_->is_behind();
}

std::size_t inspector::held_size() const noexcept {
  if (!is_behind() || !has_undecoded()) return 0;
  return stream_ ? stream_->held_size() : current_->held_size();
}

decoding_job::progress inspector::decode_more() {
  tracker_->thread().ledger.note_progress();
  if (has_undecoded()) refusal_ = examine({});
  if (!refusal_) {
    if (is_waiting()) return progress::waits;
    if (has_undecoded()) return stream_ ? progress::gives_way : progress::keeps_place;
    if (has_whole_body_ && next_wants_body_ && !next_->decode_body(decoding().allowance()))
      return progress::keeps_place;
  }
  tracker_->note_decoding(index_, false);
  if (caught_up != nullptr) caught_up->notify_one();
  return progress::done;
}

error inspector::conclude(unsigned status, const wire::grpc_reply& reply) {
  const bool is_call = tracker_->replies() == reply_kind::grpc;
  const wire::grpc_outcome outcome = reply.outcome(status, is_call && !tracker_->has_events());
  unsigned as_http = status;
  if (outcome.status == grpc_status::unauthenticated) as_http = 401;
  if (outcome.status == grpc_status::permission_denied) as_http = 403;
  if (outcome.cause && is_renewal(as_http)) {
    tracker_->note_renewal(as_http);
    stream_.reset();
    current_.reset();
    return outcome.cause;
  }
  tracker_->count_grpc_status(index_, outcome.status);
  if (next_ != nullptr) next_->on_grpc_status(outcome.status, percent_decode(reply.detail()));
  if (!outcome.cause || !tracker_->expected(index_).accepts(status)) return conclude();

  if (!stream_ && !current_ && !tracker_->wants_sample(index_, outcome.cause, true)) return outcome.cause;
  const wire::miss found{outcome.cause, percent_decode(reply.detail())};
  if (stream_) return std::exchange(stream_, nullptr)->report(found);
  if (!current_) {
    tracker_->sample(index_, found.cause,
                     {status,
                      fmt::format("HTTP/{} {}\r\n", tracker_->thread().options.http3 ? 3 : 2, status),
                      {},
                      found.reason});
    return found.cause;
  }
  current_->miss = found;
  current_->expected = nullptr;
  return judge();
}

error inspector::judge() {
  examination& seen = *current_;
  context& thread = tracker_->thread();
  if (seen.expected != nullptr) {
    if (!seen.stop && seen.decoder) seen.stop = seen.decoder->finish();
    if (!seen.stop && seen.size == 0) seen.body.clear();
    seen.miss = seen.stop ? wire::miss{seen.stop} : seen.expected->judge_body(seen.search, seen.body);
  }
  const error cause = seen.miss.cause;
  if (cause && seen.room > 0)
    tracker_->sample(index_, cause, {seen.status, seen.head, seen.body, seen.miss.reason});
  if (seen.counts_all) {
    print_trace("< ", seen.head);
    print_trace("< ", seen.body, seen.size - std::min(seen.size, seen.body.size()));
  }
  const bool is_plain_status = cause == wire::status_cause(seen.status) && seen.miss.reason.empty() &&
                               !tracker_->expected(index_).any();
  if (cause && thread.options.trace != tracing::off && !is_plain_status) print_miss(seen.miss);
  seen.decoder.reset();
  clear_for_reuse(seen.body);
  thread.spare_examinations.push_back(std::move(current_));
  return cause;
}

}  // namespace cowrk::client
