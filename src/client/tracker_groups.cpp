// The figures that go by what the server says: the groups of --group-by, and Server-Timing.
// An arrival's group is known only from its response, so it enters the group's counts when it ends.

#include "client/request_tracker.hpp"
#include "wire/fields.hpp"
#include "wire/server_timing.hpp"

namespace cowrk::client {

bool request_tracker::read_head(std::size_t index, unsigned status, std::string_view head) {
  const std::size_t names_before = thread_.ledger.counted().names_from_servers();
  const grouping& wanted = thread_.options.groups;
  if (wanted.by == grouping::key::header) {
    std::string values;
    wire::for_each_value(head, wanted.header, [&](std::string_view value) {
      values.append(values.empty() ? "" : ", ").append(value);
    });
    put_in_group(index, values);
  }
  note_status_for_group(index, status);
  if (thread_.options.reads_server_timing && recorder_ == &thread_.ledger.counted()) {
    wire::for_each_server_timing(head, [&](std::string_view name, double milliseconds) {
      recorder_->server_timing(name, from_seconds(milliseconds / 1000));
    });
  }
  return thread_.ledger.counted().names_from_servers() > names_before;
}

void request_tracker::put_in_group(std::size_t index, std::string_view value) {
  slots_[index].group = static_cast<std::uint8_t>(thread_.ledger.counted().group_named(value));
}

void request_tracker::note_status_for_group(std::size_t index, unsigned status) {
  if (thread_.options.groups.by == grouping::key::status && status != 0 && replies() != reply_kind::grpc)
    put_in_group(index, fmt::format_int(status).c_str());
}

void request_tracker::count_grpc_status(std::size_t index, grpc_status status) {
  if (thread_.options.groups.by == grouping::key::status) put_in_group(index, name_of(status));
  recorder_->count(parts_of(index),
                   [&](metrics::tally& tally) { ++tally.grpc_statuses[static_cast<std::size_t>(status)]; });
}

step_index request_tracker::group_of(std::size_t index) const {
  const slot& each = slots_[index];
  if (each.group != slot::no_group) return each.group;
  const bool has_address = thread_.options.groups.by == grouping::key::address && each.was_sent;
  return thread_.ledger.counted().group_named(
      has_address ? metrics::view_of(thread_.connections.address_of(via_)) : "");
}

void request_tracker::time_in_group(std::size_t index, const last_word& last, duration latency) {
  if (last.was_answered) {
    recorder_->groups->latency(group_of(index), latency);
  } else {
    recorder_->groups->unanswered_latency(group_of(index), latency);
  }
}

void request_tracker::settle_in_group(std::size_t index, ending how, const last_word& last, time_point now) {
  using metrics::error_counts;
  using enum metrics::outcome;
  note_status_for_group(index, last.status);
  metrics::recorder& books = *recorder_->groups;
  const step_index group = group_of(index);
  const slot& each = slots_[index];
  const metrics::outcome which = metrics::outcome_of(how, each.timed_out);
  const bool has_failed = !last.was_answered && (which == failed || which == wrong);
  books.count(group, [&](metrics::tally& tally) {
    metrics::request_counts& requests = tally.requests;
    ++(each.was_sent ? requests.sent : requests.unsent);
    if (each.was_sent && !last.was_answered) ++(has_failed ? requests.failed : requests.unfinished);
    if (last.was_answered && which == late) ++requests.late;
  });
  if (last.was_answered) books.response(group, last.status);
  if (each.timed_out) books.count_timeouts(group);
  if (last.was_answered && which == wrong)
    books.count_other_error(group, last.status >= 400 ? &error_counts::status : &error_counts::expectation,
                            last.cause, 1);
  if (has_failed && each.was_sent && last.cause != errors::timeout)
    books.count_error(group, error_kind::read, last.cause);
  if (which == good) books.good_response(group, now);
  if (how == ending::waiting && each.was_sent)
    books.note_open(group, std::max(each.first_sent, heard_at(index)), now);
  books.settle({group}, how, each.timed_out, last.status);
}

}  // namespace cowrk::client
