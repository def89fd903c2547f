#include "workloads/scenario/inbox.hpp"

#include "core/buffer_reuse.hpp"
#include "core/in_use.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk::detail {
namespace {

std::size_t size_of(const http::message& kept) {
  return sizeof kept + kept.text().size() + kept.type().size() + kept.id().size();
}

}  // namespace

error inbox::add(const wire::event& latest) {
  if (bytes_ > wire::max_message_size) return error("messages_not_taken");
  http::message& added = messages_.emplace_back();
  added.content_ = http_client::response_with(std::string(latest.data));
  added.type_ = latest.type;
  added.id_ = latest.id;
  bytes_ += size_of(added);
  has_grown_ = has_grown_ || messages_.size() * sizeof added > most_kept_capacity;
  changed_.notify_all();
  return {};
}

void inbox::end(error cause) {
  if (!ending_) ending_ = cause;
  changed_.notify_all();
}

task<result<http::message>> inbox::take(io::executor& loop, time_point deadline, std::size_t skipped) {
  const in_use waiting(is_awaited_, "two tasks cannot await the messages of one stream at once");
  co_await io::checkpoint();
  while (messages_.size() <= skipped) {
    if (ending_) co_return ending_;
    const bool was_woken = co_await changed_.wait(loop, deadline);
    co_await io::checkpoint();
    if (!was_woken && messages_.size() <= skipped) co_return errors::timeout;
  }
  const auto place = messages_.begin() + static_cast<std::ptrdiff_t>(skipped);
  http::message taken = std::move(*place);
  messages_.erase(place);
  bytes_ -= size_of(taken);
  if (messages_.empty()) drop_messages();
  co_return taken;
}

std::vector<http::message> inbox::take_all() {
  std::vector<http::message> all(std::make_move_iterator(messages_.begin()),
                                 std::make_move_iterator(messages_.end()));
  reset();
  return all;
}

void inbox::drop_messages() {
  messages_.clear();
  bytes_ = 0;
  // A deque keeps the index of its blocks.
  if (std::exchange(has_grown_, false)) messages_ = std::deque<http::message>();
}

void inbox::reset() {
  drop_messages();
  ending_ = {};
}

}  // namespace cowrk::detail
