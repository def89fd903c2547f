#include "client/decoding_queue.hpp"

#include <vector>

namespace cowrk::client {

void decoding_queue::add(decoding_job& job) {
  if (!job.linked()) jobs_.push_back(job);
  if (!std::exchange(is_working_, true)) loop_.spawn(work_off());
}

task<> decoding_queue::work_off() {
  while (jobs_.linked()) {
    co_await loop_.yield();
    allowance() = bytes_for_queue;
    while (jobs_.linked() && allowance() > 0 && !loop_.stopping()) {
      if (!work_on(*static_cast<decoding_job*>(jobs_.next()))) break;
    }
  }
  is_working_ = false;
}

bool decoding_queue::work_on(decoding_job& job) {
  const decoding_job::progress made = job.decode_more();
  if (made == decoding_job::progress::keeps_place) return false;
  job.unlink();
  if (made == decoding_job::progress::gives_way) add(job);
  if (made == decoding_job::progress::waits) {
    waiting_.push_back(job);
    if (!std::exchange(is_recalling_, true)) loop_.spawn(recall_waiting());
  }
  return true;
}

task<> decoding_queue::recall_waiting() {
  co_await loop_.sleep_for(std::chrono::milliseconds(2));
  is_recalling_ = false;
  while (waiting_.linked()) {
    auto& job = *static_cast<decoding_job*>(waiting_.next());
    job.unlink();
    add(job);
  }
}

bool decoding_queue::end_waits() {
  lets_jobs_wait_ = false;
  std::vector<decoding_job*> held;
  for (list_link* list : {&waiting_, &jobs_}) {
    for (list_link* link = list->next(); link != list; link = link->next()) {
      auto* job = static_cast<decoding_job*>(link);
      if (job->is_waiting()) held.push_back(job);
    }
  }
  for (decoding_job* job : held) work_on(*job);
  return !held.empty();
}

}  // namespace cowrk::client
