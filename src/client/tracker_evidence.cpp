// What the tracker keeps of single requests: failure samples and lines of the request log.

#include "client/request_tracker.hpp"
#include "client/trace.hpp"
#include "wire/fields.hpp"

namespace cowrk::client {

void request_tracker::sample(std::size_t index, error cause, const evidence& seen) {
  using metrics::failure_sample;
  if (!wants_sample(index, cause, !seen.head.empty())) return;
  const step_index step = request(index).step;
  const time_point now = thread_.loop.now();
  failure_sample kept{.step = std::string(thread_.ledger.counted().name_of(step)),
                      .reason = std::string(seen.reason.substr(0, failure_sample::body_size)),
                      .at_s = to_seconds(thread_.since_start(now)),
                      .status = seen.status,
                      .head = std::string(seen.head.substr(0, failure_sample::head_size)),
                      .body = std::string(seen.body.substr(0, failure_sample::body_size))};
  const std::string& sent =
      kept.sent.emplace_back(joined(batch_->bytes(index, index + 1), failure_sample::sent_size));
  if (request(index).head_end > 0) {
    const std::size_t head_end = wire::find_head_end(sent);
    kept.request = sent.substr(0, std::min(head_end > 0 ? head_end : sent.size(), failure_sample::head_size));
  }
  if (redirect_ && redirect_->hops > 0)
    kept.sent.push_back(joined(redirect_->first_batch->bytes(0, 1), failure_sample::sent_size));
  if (also_sent) kept.sent.push_back(also_sent->substr(0, failure_sample::sent_size));
  if (sinks != nullptr) kept.secrets = sinks->secrets_in(seen);
  recorder_->failures.add(step, cause.cause(), std::move(kept), now);
}

void request_tracker::note_error(std::size_t index, error cause) {
  sample(index, cause);
  if (thread_.options.trace == tracing::exchanges) print_trace("! ", cause.cause());
}

std::string_view request_tracker::shown_target(std::size_t index) const {
  if (sinks != nullptr && sinks->logged_target != nullptr) return *sinks->logged_target;
  return first_batch().target(first_batch().requests[index]);
}

void request_tracker::log(std::size_t index, metrics::outcome which, const last_word& last, time_point now) {
  if (recorder_ != &thread_.ledger.counted()) return;
  log_block& block = thread_.unlogged;
  const auto add = [&](std::string_view part) {
    block.text += part;
    return static_cast<std::uint32_t>(part.size());
  };
  const time_point start = waiting_since(slots_[index]);
  const wire::request_batch& asked = first_batch();
  const wire::request& sent = asked.requests[index];
  block.entries.push_back({thread_.since_start(start), now - start, last.status,
                           redirect_ ? redirect_->hops : 0, which, last.was_answered, last.cause,
                           add(recorder_->name_of(sent.step)), add(asked.method(sent)),
                           add(shown_target(index))});
  if (block.bytes() >= request_log::block_size) thread_.hand_in_log();
}

}  // namespace cowrk::client
