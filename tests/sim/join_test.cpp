// when_all and with_timeout, on the virtual clock.

#include <cowrk/join.hpp>

#include "sim/executor.hpp"
#include "support/catch.hpp"

namespace cowrk::join_test {

using namespace std::chrono_literals;

/// Runs `script`, and gives the time that it took.
duration time_of(task<> (*script)()) {
  sim::executor loop({}, 1, {}, GENERATE(false, true));
  const time_point start = loop.now();
  loop.spawn(script());
  loop.run();
  return loop.now() - start;
}

/// `held` shows whether its frame is gone.
task<int> after(duration time, int value, std::shared_ptr<int> /*held*/ = {}) {
  co_await sleep(time);
  if (value < 0) throw setup_error("no good");
  co_return value;
}

TEST_CASE("when_all takes as long as its slowest task, and keeps the order") {
  CHECK(time_of([]() -> task<> {
          std::vector<task<int>> parts;
          for (const int value : {3, 1, 2}) parts.push_back(after(value * 1s, value));
          const std::vector<int> values = co_await when_all(std::move(parts));
          CHECK(values == std::vector{3, 1, 2});
          const auto [number, nothing] = co_await when_all(after(1s, 7), sleep(2s));
          CHECK(number == 7);
          std::vector<task<>> none;
          co_await when_all(std::move(none));
        }) == 5s);
}

TEST_CASE("an exception cancels the other tasks before it leaves when_all") {
  CHECK(time_of([]() -> task<> {
          const auto held = std::make_shared<int>();
          std::string message;
          try {
            co_await when_all(after(1h, 1, held), after(1s, -1, held), after(2s, -1, held));
          } catch (const setup_error& problem) {
            message = problem.what();
          }
          CHECK(message == "no good");
          CHECK(held.use_count() == 1);
        }) == 1s);
}

TEST_CASE("with_timeout ends with its task or at its limit") {
  CHECK(time_of([]() -> task<> {
          const result<int> prompt = co_await with_timeout(1h, after(1s, 4));
          CHECK(*prompt == 4);
          const error slow = co_await with_timeout(2s, sleep(1h));
          CHECK(slow == errors::timeout);
          const result<int> at_once = co_await with_timeout(0s, after(1s, 4));
          CHECK(at_once.error() == errors::timeout);
          const error unlimited = co_await with_timeout(duration::max(), sleep(1s));
          CHECK(!unlimited);
        }) == 4s);
}

TEST_CASE("an outer timeout unwinds all that is nested in it") {
  CHECK(time_of([]() -> task<> {
          const auto held = std::make_shared<int>();
          auto inner = when_all(with_timeout(1min, after(1h, 1, held)), when_all(after(1h, 2, held)));
          const auto outcome = co_await with_timeout(3s, std::move(inner));
          CHECK(outcome.error() == errors::timeout);
          CHECK(held.use_count() == 1);
        }) == 3s);
}

}  // namespace cowrk::join_test
