// How the tracker keeps an arrival open across its redirects.

#include "client/request_tracker.hpp"
#include "client/trace.hpp"
#include "wire/redirects.hpp"

namespace cowrk::client {

void request_tracker::hold_redirects(bool holds) {
  COWRK_ASSERT(recorder_ == nullptr);
  if (holds != (redirect_ != nullptr)) redirect_ = holds ? std::make_unique<held_redirect>() : nullptr;
}

void request_tracker::begin_redirects() {
  static const wire::status_set others = ~wire::statuses(300, 399);
  redirect_->is_pending = false;
  redirect_->hops = 0;
  redirect_->first_batch = batch_;
  redirect_->unexamined = others;
  for (std::size_t i = 0; i < size(); ++i) redirect_->unexamined &= expected(i).sufficient();
}

bool request_tracker::holds_redirect(unsigned status, std::string_view head) {
  if (!redirect_ || !wire::is_redirect(status)) return false;
  redirect_->status = status;
  redirect_->location = wire::location_in(head);
  if (thread_.options.redirect_cookies) redirect_->head = head;
  return !redirect_->location.empty();
}

void request_tracker::open_hop(const wire::request_batch& hop) {
  COWRK_ASSERT(size() == 1 && slots_[0].state == phase::redirected && hop.requests.size() == 1);
  batch_ = &hop;
  slots_[0].state = phase::queued;
  slots_[0].was_sent = false;
  slots_[0].group = slot::no_group;
  release_heads();
  deadline_ = never;
  redirect_->is_pending = false;
  ++redirect_->hops;
  recorder_->count(request(0).step, [](metrics::tally& tally) { ++tally.requests.redirected; });
  if (thread_.options.trace == tracing::exchanges) print_trace("> ", joined(hop.bytes(0, 1)));
}

void request_tracker::refuse_redirect(error cause) {
  COWRK_ASSERT(size() == 1 && slots_[0].state == phase::redirected);
  const held_redirect& last = *redirect_;
  redirect_->is_pending = false;
  note_unreadable(0, cause);
  sample(0, cause, {.status = last.status, .head = "Location: " + last.location});
  judge_answer(0, last.status, last.answered_at, 1, cause);
  record_answer_times(0, 1, {last.status, miss_, true}, last.first_byte, last.answered_at);
}

}  // namespace cowrk::client
