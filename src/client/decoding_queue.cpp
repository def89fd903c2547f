#include "client/decoding_queue.hpp"

namespace cowrk::client {

void decoding_queue::add(decoding_job& job) {
  if (!job.linked()) jobs_.push_back(job);
  if (!std::exchange(is_working_, true)) loop_.spawn(work_off());
}

task<> decoding_queue::work_off() {
  while (has_jobs()) {
    co_await loop_.yield();
    allowance() = bytes_for_queue;
    while (has_jobs() && allowance() > 0 && !loop_.stopping()) {
      auto& job = *static_cast<decoding_job*>(jobs_.next());
      const decoding_job::progress made = job.decode_more();
      if (made == decoding_job::progress::keeps_place) break;
      job.unlink();
      if (made == decoding_job::progress::gives_way) jobs_.push_back(job);
    }
  }
  is_working_ = false;
}

}  // namespace cowrk::client
