#include "client/stream_examiner.hpp"

#include <algorithm>

#include "client/trace.hpp"
#include "core/buffer_reuse.hpp"
#include "wire/fields.hpp"
#include "wire/grpc/opaque_any.hpp"

namespace cowrk::client {
namespace {

constexpr error grpc_bad_message{"grpc_bad_message"};

constexpr const char* expected_answer = "expected a model's answer";

constexpr duration notable_wait = std::chrono::milliseconds(20);
constexpr std::string_view held_up =
    "replies waited for the server's reflection to describe an Any, which held up the calls and events "
    "behind "
    "them; describe the service and its types with --proto or --protoset";

}  // namespace

stream_examiner::stream_examiner(request_tracker& tracker, std::size_t index, unsigned status,
                                 std::string_view head, wire::response_sink* next)
    : tracker_(tracker),
      index_(index),
      expected_(tracker.expected(index)),
      next_(next),
      status_(status),
      head_(head.substr(0, metrics::failure_sample::head_size)) {
  if (const std::string codings = wire::content_codings(status, head); !codings.empty())
    decoder_ = std::make_unique<wire::content_decoder>(codings, SIZE_MAX);
  expected_.start(search_);
  if (tracker.replies() == reply_kind::model_events) {
    events_.takes_stray_lines = true;
    if (wire::framing_of(head) != wire::event_framing::server_sent)
      objects_ = std::make_unique<wire::json_splitter>();
  }
  // A WebSocket has printed its own.
  if (is_traced() && status == 200) print_trace("< ", head);
  if (!tracker.has_events()) return;
  tracker.hear(index, tracker.thread().loop.now());
  tracker.meter(index).status = status;
  // A POST that crossed its close could not be sent again, and would count as its failure.
  wire::for_each_value(head, "server", [&](std::string_view name) {
    tracker.meter(index).ends_connection = name.starts_with("llama.cpp") && !objects_;
  });
  tracker.meter(index).unmet = expected_.judge_events(search_).cause;
}

error stream_examiner::on_data(std::string_view bytes) {
  const time_point now = tracker_.thread().loop.now();
  if (tracker_.has_events()) tracker_.hear(index_, now);
  if (tracker_.replies() == reply_kind::grpc) return refuse_on(read_grpc_messages(bytes, now));
  if (!decoder_) return refuse_on(read_events(bytes, now));
  return refuse_on(decoder_->feed(bytes, tracker_.thread().decoding.allowance(),
                                  [&](std::string_view plain) { return read_events(plain, now); }));
}

error stream_examiner::refuse_on(error problem) {
  if (problem) tracker_.note_wrong_answer(index_);
  return problem;
}

template <class Reader>
error stream_examiner::read_events_with(Reader& reader, std::string_view bytes, time_point now) {
  while (!bytes.empty() && !no_answer_) {
    const result<bool> is_whole = reader.read(bytes);
    if (!is_whole) return report({is_whole.error()});
    if (decoder_ && *is_whole) tracker_.thread().decoding.charge_for_event();
    if (const error failure = *is_whole ? on_event(reader.current(), now) : error()) return failure;
  }
  reader.drop_current();
  return {};
}

error stream_examiner::read_events(std::string_view bytes, time_point now) {
  return objects_ ? read_events_with(*objects_, bytes, now) : read_events_with(events_, bytes, now);
}

error stream_examiner::read_grpc_messages(std::string_view bytes, time_point now) {
  bytes = held_.followed_by(bytes);
  if (const error failure = unpacker_ ? unpack_grpc_message(now) : error()) return failure;
  if (const error failure = lookup_.valid() ? resume_grpc_message() : error()) return failure;
  while (!bytes.empty() && !unpacker_ && !lookup_.valid()) {
    const result<bool> is_whole = grpc_messages_.read(bytes, reads_content() ? &message_ : nullptr);
    if (!is_whole) return is_whole.error();
    if (const error failure = *is_whole ? on_grpc_message(now) : error()) return failure;
  }
  held_.keep(bytes);
  return {};
}

error stream_examiner::on_grpc_message(time_point now) {
  if (!reads_content()) return on_event({}, now);
  if (!grpc_messages_.is_compressed()) return on_plain_grpc_message(std::exchange(message_, {}), now);
  std::string_view coding = "none";
  wire::for_each_value(head_, "grpc-encoding", [&](std::string_view value) { coding = value; });
  unpacker_ = std::make_unique<wire::whole_decoder>(coding, message_);
  return unpack_grpc_message(now);
}

error stream_examiner::unpack_grpc_message(time_point now) {
  const result<bool> is_done = unpacker_->decode(tracker_.thread().decoding.allowance());
  if (is_done && !*is_done) return {};
  const std::unique_ptr<wire::whole_decoder> ended = std::move(unpacker_);
  clear_for_reuse(message_);
  return is_done ? on_plain_grpc_message(ended->plain, now) : report({grpc_bad_message});
}

error stream_examiner::on_plain_grpc_message(std::string_view message, time_point now) {
  const wire::grpc_method& method = tracker_.method();
  std::optional<std::string> json = method.decode(message);
  if (json && method.gives_any && needs_type(*json)) {
    wire::type_lookup lookup = method.look_up_for_reply(message);
    if (lookup.valid() && may_wait()) {
      lookup_ = std::move(lookup);
      message_ = message;
      came_at_ = now;
      return {};
    }
    if (lookup.valid()) method.give_up_waiting();
    // The type may have come meanwhile.
    json = method.decode(message);
  }
  return json ? on_event({*json}, now) : report({grpc_bad_message}, message);
}

bool stream_examiner::needs_type(std::string_view json) const {
  if (json.find(wire::opaque_any_member) == std::string_view::npos) return false;
  return next_ != nullptr || is_traced() ||
         expected_.depend_on_opaque_any(search_, json, tracker_.has_events());
}

error stream_examiner::resume_grpc_message() {
  if (lookup_.wait_for(duration{}) != std::future_status::ready && may_wait()) return {};
  lookup_ = {};
  context& thread = tracker_.thread();
  std::vector<std::string>& warnings = thread.ledger.counted().totals.warnings;
  if (thread.loop.now() - came_at_ >= notable_wait && !is_traced() &&
      std::ranges::count(warnings, held_up) == 0)
    warnings.emplace_back(held_up);
  return on_plain_grpc_message(std::exchange(message_, {}), came_at_);
}

error stream_examiner::on_event(const wire::event& latest, time_point now) {
  if (is_traced()) {
    const bool has_type = !latest.type.empty() && latest.type != "message";
    if (has_type) print_trace("< event: ", latest.type);
    print_trace("< ", latest.data);
  }
  if (tracker_.replies() == reply_kind::model_events) {
    if (const error failure = on_model_event(latest, now)) return no_answer_ ? error() : failure;
  } else if (tracker_.has_events()) {
    tracker_.note_event(index_, now);
  }

  if (expected_.reads_body())
    last_event_ =
        tracker_.has_events() ? latest.data.substr(0, metrics::failure_sample::body_size) : latest.data;
  if (expected_.reads_body() && tracker_.has_events()) {
    if (tracker_.replies() != reply_kind::model_events) {
      search_.tail.clear();
      expected_.feed(search_, latest.data);
    }
    if (const wire::miss found = expected_.judge_event(search_, latest.data); found.cause)
      return refuse_on(report(found, latest.data));
    if (tracker_.meter(index_).unmet) tracker_.note_unmet(index_, expected_.judge_events(search_).cause, now);
  }
  return next_ != nullptr ? next_->on_event(latest) : error();
}

error stream_examiner::on_model_event(const wire::event& latest, time_point now) {
  const stream_meter& meter = tracker_.meter(index_);
  result<wire::model_event> seen = wire::read_model_event(latest);
  const bool may_be_whole = objects_ && meter.events.count == 0;
  if (may_be_whole && (!seen || (seen->choices.empty() && !seen->expects_more))) {
    no_answer_ = seen.error() == wire::llm_error_event
                     ? report({seen.error()}, latest.data)
                     : report({wire::not_event_stream, expected_answer}, latest.data);
    tracker_.note_unmet(index_, no_answer_, now);
    return no_answer_;
  }
  if (!seen) return report({seen.error()}, latest.data);

  for (wire::choice_step& step : seen->choices) {
    if (seen->is_summary && meter.tokens.count > 0) step = {.index = step.index, .finishes = step.finishes};
    if (expected_.reads_body()) expected_.feed(search_, step.text);
  }
  if (const error failure = tracker_.note_model_event(index_, now, *seen))
    return report({failure}, latest.data);
  // Some servers send "[DONE]" after an error that is in no event.
  const bool ends_answer = seen->is_done || (may_be_whole && !seen->expects_more);
  is_done_ = (is_done_ && !objects_) || (ends_answer && meter.tokens.count > 0);
  return {};
}

error stream_examiner::conclude_model_answer() {
  if (no_answer_) return no_answer_;
  if (objects_ && tracker_.meter(index_).events.count == 0)
    return report({wire::not_event_stream, expected_answer}, objects_->current().data);
  // A server that fails may not end its last event.
  std::string_view ending = "\n\n";
  if (const result<bool> has_rest = events_.read(ending); has_rest && *has_rest) {
    if (wire::read_model_event(events_.current()).error() == wire::llm_error_event)
      return report({wire::llm_error_event}, events_.current().data);
  }
  return is_done_ || tracker_.meter(index_).model.has_finished() ? error() : report({wire::llm_unfinished});
}

error stream_examiner::conclude() {
  if (const error cut = decoder_ ? decoder_->finish() : error()) return report({cut});
  if (const error failure =
          tracker_.replies() == reply_kind::model_events ? conclude_model_answer() : error())
    return failure;
  if (!expected_.reads_body()) return {};
  const wire::miss found =
      tracker_.has_events() ? expected_.judge_events(search_) : expected_.judge_message(search_, last_event_);
  return found.cause ? report(found, last_event_) : error();
}

error stream_examiner::report(const wire::miss& found, std::string_view evidence) {
  has_reported_ = true;
  tracker_.sample(index_, found.cause, {status_, head_, evidence, found.reason});
  if (tracker_.thread().options.trace != tracing::off) print_miss(found);
  return found.cause;
}

}  // namespace cowrk::client
