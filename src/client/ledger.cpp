#include "client/ledger.hpp"

#include "client/request_tracker.hpp"

namespace cowrk::client {

void ledger::adopt_open_warmup(time_point now) {
  for (list_link* link = trackers_.next(); link != &trackers_; link = link->next())
    static_cast<request_tracker*>(link)->adopt_from_warmup(now);
}

void ledger::adopt_open_streams(time_point now) {
  for (list_link* link = trackers_.next(); link != &trackers_ && quota_ > 0; link = link->next()) {
    auto& tracker = *static_cast<request_tracker*>(link);
    if (tracker.is_one_stream()) tracker.adopt_from_warmup(now);
  }
}

void ledger::close(time_point end) {
  for (list_link* link = trackers_.next(); link != &trackers_; link = link->next())
    static_cast<request_tracker*>(link)->count_open_requests(end);
  counted_.outages.stop(end);
  closed_ = true;
  closed_at_ = end;
  quota_ = 0;
  COWRK_ASSERT(counted_.is_balanced());
}

}  // namespace cowrk::client
