// Tasks side by side, and channels between them, on the virtual clock.

#include <cowrk/channel.hpp>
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

TEST_CASE("when_any takes as long as its quickest task, and unwinds the others") {
  CHECK(time_of([]() -> task<> {
          const auto held = std::make_shared<int>();
          const auto first = co_await when_any(after(3s, 1, held), after(1s, 2, held), sleep(2s));
          CHECK((first.index() == 1 && std::get<1>(first) == 2 && held.use_count() == 1));
          std::vector<task<int>> parts;
          for (const int value : {5, 2, 4}) parts.push_back(after(value * 1s, value, held));
          const auto [place, value] = co_await when_any(std::move(parts));
          CHECK((place == 1 && value == 2 && held.use_count() == 1));
        }) == 3s);
}

TEST_CASE("when_any throws what its first task throws, and refuses an empty list") {
  CHECK_REFUSED(time_of([]() -> task<> { co_await when_any(after(1s, -1), sleep(1h)); }), "no good");
  CHECK_REFUSED(time_of([]() -> task<> {
                  std::vector<task<int>> none;
                  co_await when_any(std::move(none));
                }),
                "at least one task");
}

task<> send_three(channel<std::unique_ptr<int>>& values) {
  for (const int value : {1, 2, 3}) {
    std::unique_ptr<int> boxed = std::make_unique<int>(value);
    co_await values.send(std::move(boxed));
  }
  values.close();
}

task<std::vector<int>> take_slowly(channel<std::unique_ptr<int>>& values) {
  std::vector<int> taken;
  while (true) {
    co_await sleep(1s);
    if (taken.empty()) CHECK((values.size() == 2 && !values.is_closed()));
    const auto next = co_await values.recv();
    if (!next) co_return taken;
    taken.push_back(**next);
  }
}

TEST_CASE("a channel holds its sender back, keeps the order, and is drained after its close") {
  CHECK(time_of([]() -> task<> {
          channel<std::unique_ptr<int>> values(2);
          const auto [nothing, taken] = co_await when_all(send_three(values), take_slowly(values));
          CHECK(taken == std::vector{1, 2, 3});
          const bool is_sent = co_await values.send(nullptr);
          CHECK((!is_sent && values.size() == 0));
        }) == 4s);
  CHECK_REFUSED(channel<int>(0), "at least one value");
}

task<> drop_later(std::optional<channel<int>>& first, std::optional<channel<int>>& second) {
  co_await sleep(1s);
  first.reset();
  second.reset();
}

TEST_CASE("the end of a channel ends what waits on it") {
  CHECK(time_of([]() -> task<> {
          std::optional<channel<int>> empty(1);
          std::optional<channel<int>> full(1);
          co_await full->send(1);
          const auto [got, is_sent, nothing] =
              co_await when_all(empty->recv(), full->send(2), drop_later(empty, full));
          CHECK((!got && !is_sent));
        }) == 1s);
}

TEST_CASE("a send that is cancelled adds nothing, and one that wins adds its value") {
  time_of([]() -> task<> {
    channel<int> first(1);
    channel<int> second(1);
    const auto winner = co_await when_any(first.send(1), second.send(2));
    CHECK((winner.index() == 0 && first.size() == 1 && second.size() == 0));
    const auto late = co_await with_timeout(1s, first.send(3));
    const std::optional<int> taken = co_await first.recv();
    CHECK((late.error() == errors::timeout && taken == 1 && first.size() == 0));
  });
}

task<> fill_later(channel<int>& first, channel<int>& second) {
  co_await sleep(1s);
  co_await first.send(1);
  co_await second.send(2);
}

TEST_CASE("a value that woke the loser of a race goes to the next receiver") {
  CHECK(time_of([]() -> task<> {
          channel<int> first(1);
          channel<int> second(1);
          const auto [raced, other, nothing] =
              co_await when_all(when_any(first.recv(), second.recv()),
                                when_any(with_timeout(1h, second.recv())), fill_later(first, second));
          CHECK((std::get<0>(raced) == 1 && *std::get<0>(other) == 2));
        }) == 1s);
}

}  // namespace cowrk::join_test
