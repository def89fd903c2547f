#include "client/reply_pairing.hpp"

namespace cowrk::client {

reply_pairing::reply_pairing(context& thread)
    : thread_(&thread), ids_(thread.options.messages.pairs_by_id() ? std::make_unique<ids>() : nullptr) {}

void reply_pairing::expect(const request_tracker& tracker, std::size_t first, std::size_t last) {
  COWRK_ASSERT(!is_waiting());
  if (ids_) {
    ids_->latest.clear();
    for (std::size_t i = first; i < last; ++i) {
      std::string id =
          thread_->options.messages.id_of_request(joined(tracker.batch().payload(tracker.request(i))));
      (ids_->earliest.size() < surplus_watch::many_replies ? ids_->earliest : ids_->latest).insert(id);
      ids_->waiting.emplace(std::move(id), i);
    }
  }
  next_ = first;
  waiting_ = last - first;
  has_sent_ = true;
}

std::size_t reply_pairing::take_by_id(std::string_view message) {
  const std::optional<std::string> id = thread_->options.messages.id_of_reply(message);
  if (!id) return count_skipped();
  const auto oldest = ids_->waiting.lower_bound(*id);
  if (oldest == ids_->waiting.end() || oldest->first != *id)
    return ids_->earliest.contains(*id) || ids_->latest.contains(*id) ? count_unasked() : count_skipped();
  --waiting_;
  return ids_->waiting.extract(oldest).mapped();
}

std::size_t reply_pairing::count_skipped() {
  has_skipped_ = true;
  ++thread_->recorder_now().totals.skipped_messages;
  return no_request;
}

/// Also in the warm-up and after the end: a shift lasts for as long as its connection.
std::size_t reply_pairing::count_unasked() {
  ++thread_->ledger.counted().totals.unasked_messages;
  return no_request;
}

}  // namespace cowrk::client
