#include "engine/coordinator.hpp"

#include <algorithm>

namespace cowrk::engine {

using metrics::slice;

time_point coordinator::await_start(std::size_t worker, const io::executor& loop) {
  std::unique_lock lock(mutex_);
  workers_[worker].loop = &loop;
  ++waiting_;
  changed_.notify_all();
  changed_.wait(lock, [&] { return started_; });
  return started_at_;
}

void coordinator::publish(std::size_t worker, slice cut) {
  const std::lock_guard lock(mutex_);
  workers_[worker].slices.push_back(std::move(cut));
  if (has_complete_slice()) changed_.notify_all();
}

void coordinator::leave(std::size_t worker) {
  const std::lock_guard lock(mutex_);
  workers_[worker].left = true;
  ++left_;
  changed_.notify_all();
}

void coordinator::await_workers() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_ + left_ == workers_.size(); });
}

void coordinator::start(time_point earliest) {
  const std::lock_guard lock(mutex_);
  started_at_ = std::max(started_at_, earliest);
  // Only executors know the time. Theirs are blocked, so they can be asked from here.
  for (worker_state& worker : workers_) {
    if (worker.loop != nullptr)
      started_at_ = std::max(started_at_, std::exchange(worker.loop, nullptr)->now());
  }
  started_ = true;
  changed_.notify_all();
}

bool coordinator::has_complete_slice() const {
  const auto has_slice = [](const worker_state& worker) { return !worker.slices.empty(); };
  const auto is_awaited = [](const worker_state& worker) { return worker.slices.empty() && !worker.left; };
  return std::any_of(workers_.begin(), workers_.end(), has_slice) &&
         std::none_of(workers_.begin(), workers_.end(), is_awaited);
}

bool coordinator::collect(duration longest_wait, std::deque<slice>& complete) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest_wait, [&] { return has_complete_slice() || left_ == workers_.size(); });
  while (has_complete_slice()) {
    slice& merged = complete.emplace_back();
    merged.start_s = 1e18;
    for (worker_state& worker : workers_) {
      if (worker.slices.empty()) continue;
      merged.merge(std::move(worker.slices.front()));
      worker.slices.pop_front();
    }
  }
  return left_ < workers_.size();
}

void coordinator::stop(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (failure_.empty()) failure_ = reason;
  stopped_ = true;
}

std::string coordinator::failure() {
  const std::lock_guard lock(mutex_);
  return failure_;
}

}  // namespace cowrk::engine
