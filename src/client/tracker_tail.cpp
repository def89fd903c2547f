// What the tracker keeps of the slowest requests, and of a fair sample of all.

#include "client/request_tracker.hpp"

namespace cowrk::client {
namespace {

using metrics::sampled_request;

/// So much of a script's request is searched for the secrets that its response may repeat.
constexpr std::size_t searched_size = 4096;

/// Says where the time went. It rounds the boundaries and not the parts, so that those add up.
void split_latency(sampled_request& kept, const connection_mark& via, time_point start, time_point sent,
                   time_point first_byte, time_point end) {
  const auto since_start = [&](time_point then) {
    return to_microseconds(std::clamp(then, start, end) - start);
  };
  const time_point connected = via.ready_at - std::chrono::microseconds(via.tls_us);
  const time_point dialled = connected - std::chrono::microseconds(via.connect_us);
  kept.latency_us = since_start(end);
  kept.connect_us = since_start(connected) - since_start(dialled);
  kept.tls_us = since_start(via.ready_at) - since_start(connected);
  // The connection of a redirect, or of a second attempt, opens after the first send.
  kept.waiting_us =
      since_start(sent) - (since_start(std::min(via.ready_at, sent)) - since_start(std::min(dialled, sent)));
  kept.first_byte_us = since_start(std::max({first_byte, via.ready_at, sent})) - kept.waiting_us -
                       kept.connect_us - kept.tls_us;
}

}  // namespace

bool request_tracker::is_kept(std::size_t first, std::size_t count, std::uint64_t latency_us) const noexcept {
  for (std::size_t i = first; i < first + count; ++i) {
    if (recorder_->tail.takes(lots_.of(i, size()), latency_us)) return true;
  }
  return false;
}

void request_tracker::note_head(std::size_t index, unsigned status, std::string_view head) {
  if (head.empty()) return;
  held_heads::key& key = slots_[index].head;
  thread_.heads.release(key);
  key = thread_.heads.hold(head);
  holds_heads_ = true;
  const bool brings_name =
      (follows_each_ || thread_.options.reads_server_timing) && read_head(index, status, head);
  if (brings_name) keep_secrets(index, status, head);
  if (key == 0) return;
  held_heads::response& held = thread_.heads[key];
  held.came_at = thread_.loop.woke_at();
  held.status = status;
  held.brought_name = brings_name;
}

void request_tracker::keep_secrets(std::size_t index, unsigned status, std::string_view head) {
  metrics::tail_recorder& tail = thread_.ledger.counted().tail;
  tail.namers.push_back(
      {.named = tail.share_names(names_of(index, {status}, head)), .head = tail.share_head(head)});
}

void request_tracker::release_heads() {
  for (slot& each : slots_) thread_.heads.release(each.head);
  holds_heads_ = false;
}

void request_tracker::keep_timed(std::size_t first, std::size_t count, const last_word& last,
                                 time_point first_byte, time_point end) {
  const duration latency = end - waiting_since(slots_[first]);
  for (std::size_t i = first; i < first + count; ++i) {
    if (recorder_->groups) time_in_group(i, last, latency);
    if (recorder_->tail.takes(lots_.of(i, size()), to_microseconds(latency)))
      recorder_->tail.add(lots_.of(i, size()), describe(i, last, first_byte, end));
    // Once more, since a capture may have found a secret in the body.
    if (slots_[i].head != 0 && thread_.heads[slots_[i].head].brought_name)
      keep_secrets(i, last.status, thread_.heads[slots_[i].head].head);
    thread_.heads.release(slots_[i].head);
  }
}

void request_tracker::keep_waiting(std::size_t index, const last_word& last, time_point end) {
  const duration waited = end - waiting_since(slots_[index]);
  recorder_->note_wait(request(index).step, waited);
  if (recorder_->groups) recorder_->groups->note_wait(parts_of(index).group, waited);
  if (recorder_->tail.waiting.takes(to_microseconds(waited)))
    recorder_->tail.waiting.add(describe(index, last, never, end));
}

sampled_request request_tracker::describe(std::size_t index, const last_word& last, time_point first_byte,
                                          time_point end) {
  const slot& each = slots_[index];
  const connection_mark via = each.was_sent ? via_ : connection_mark();
  const held_heads::response* const held = each.head != 0 ? &thread_.heads[each.head] : nullptr;
  if (held != nullptr && first_byte == never) first_byte = held->came_at;
  sampled_request kept;
  kept.due_s = to_seconds(thread_.since_start(waiting_since(each)));
  split_latency(kept, via, waiting_since(each), each.first_sent, first_byte,
                std::max(end, waiting_since(each)));
  kept.lag_us = lag_us_;
  kept.connection = thread_.connections.number_of(via);
  // A request that is sent again is slow because of its first attempt, and not of its new connection.
  const bool was_resent = each.first_sent < via.ready_at && &first_batch() == batch_;
  if (via.is_new && !was_resent) {
    kept.is_on_new_connection = true;
    kept.opening_connect_us = via.connect_us;
    kept.opening_tls_us = via.tls_us;
  }
  kept.address = thread_.connections.address_of(via);
  kept.status = static_cast<std::uint16_t>(held != nullptr && last.status == 0 ? held->status : last.status);
  kept.has_whole_response = last.was_answered;
  if (held != nullptr) {
    kept.head = recorder_->tail.share_head(held->head);
    kept.lacks_fields = held->lacks_fields;
    kept.body_size = held->body_size;
  }
  kept.named = recorder_->tail.share_names(names_of(index, last, metrics::view_of(kept.head)));
  return kept;
}

const sampled_request::names& request_tracker::names_of(std::size_t index, const last_word& last,
                                                        std::string_view head) {
  sampled_request::names& names = thread_.spare_names;
  const wire::request_batch& asked = first_batch();
  names.step = recorder_->name_of(request(index).step);
  names.line = asked.method(asked.requests[index]);
  if (!names.line.empty())
    names.line.append(" ").append(shown_target(index).substr(0, sampled_request::line_size));
  names.error = last.cause.cause();
  names.sent.clear();
  names.secrets.clear();
  // The secrets of any other request are known from the flags and the files.
  if (recorder_->failures.has_noted_requests())
    names.sent = joined(asked.bytes(index, index + 1), searched_size);
  if (sinks != nullptr) names.secrets = sinks->secrets_in({last.status, head});
  return names;
}

}  // namespace cowrk::client
