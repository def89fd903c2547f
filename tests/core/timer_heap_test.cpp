#include "core/timer_heap.hpp"

#include <cowrk/random.hpp>

#include <algorithm>
#include <array>

#include "support/catch.hpp"

namespace cowrk::timer_heap_test {

TEST_CASE("the earliest timer is on top, in whatever order timers come and go") {
  random_source random(1);
  std::array<timer, 40> all;
  timer_heap timers;
  for (int turn = 0; turn < 20000; ++turn) {
    timer& chosen = all.at(random() % all.size());
    timers.remove(chosen);
    chosen.deadline = random() % 4 == 0 ? never : time_point(duration(turn + random.between(0, 30)));
    if (chosen.deadline != never) timers.add(chosen);
    const auto by_deadline = [](const timer& a, const timer& b) { return a.deadline < b.deadline; };
    REQUIRE(timers.earliest() == std::min_element(all.begin(), all.end(), by_deadline)->deadline);
  }
  timers.clear();
  CHECK(timers.earliest() == never);
}

}  // namespace cowrk::timer_heap_test
