// The handle that spawn gives.

#include <cowrk/channel.hpp>

#include <thread>

#include "support/loops.hpp"

namespace cowrk::spawn_test {

using namespace std::chrono_literals;

task<int> add_up(channel<int>& jobs, std::shared_ptr<int> /*held*/ = {}) {
  int sum = 0;
  while (true) {
    const std::optional<int> job = co_await jobs.recv();
    if (!job) co_return sum;
    if (*job < 0) throw setup_error("no good");
    sum += *job;
  }
}

void on_every_loop(task<> (*script)(event_loop&)) {
  event_loop loop(test::any_executor());
  loop.run(script(loop));
}

/// What awaiting `work` throws.
template <class T>
task<std::string> thrown_by(task<T> work) {
  try {
    co_await work;
  } catch (const std::exception& problem) {
    co_return problem.what();
  }
  co_return "";
}

TEST_CASE("join gives the value once, and a join that times out loses nothing") {
  on_every_loop([](event_loop& loop) -> task<> {
    channel<int> jobs(2);
    task_handle<int> worker = loop.spawn(add_up(jobs));
    for (const int job : {1, 2, 3, 4}) co_await jobs.send(job);
    const result<int> early = co_await with_timeout(1ms, worker.join());
    CHECK((early.error() == errors::timeout && !worker.done()));
    jobs.close();
    const int sum = co_await worker.join();
    worker.cancel();
    const std::string again = co_await thrown_by(worker.join());
    CHECK((sum == 10 && worker.done() && again.ends_with("taken already")));
  });
}

TEST_CASE("cancel unwinds a task, whether or not it has started") {
  on_every_loop([](event_loop& loop) -> task<> {
    const auto held = std::make_shared<int>();
    channel<int> jobs(1);
    task_handle<int> waiting = loop.spawn(add_up(jobs, held));
    task_handle<> sleeping = loop.spawn(sleep(1h));
    co_await sleep(1ms);
    co_await jobs.send(7);
    task_handle<int> unstarted = loop.spawn(add_up(jobs, held));
    waiting.cancel();
    sleeping.cancel();
    unstarted.cancel();
    co_await sleeping.join();
    const auto [first, second] = co_await when_all(thrown_by(waiting.join()), thrown_by(unstarted.join()));
    CHECK((first == cancelled_error().what() && second == first));
    CHECK((held.use_count() == 1 && jobs.size() == 1));
  });
}

TEST_CASE("an exception waits for join") {
  on_every_loop([](event_loop& loop) -> task<> {
    channel<int> jobs(1);
    task_handle<int> worker = loop.spawn(add_up(jobs));
    co_await jobs.send(-1);
    co_await sleep(1ms);
    const std::string thrown = co_await thrown_by(worker.join());
    const std::string again = co_await thrown_by(worker.join());
    CHECK((thrown == "no good" && again == thrown));
  });
}

TEST_CASE("an exception that nobody joins leaves run") {
  event_loop loop(test::any_executor());
  channel<int> jobs(1);
  const task_handle<int> kept = loop.spawn(add_up(jobs));
  CHECK_REFUSED(loop.run(when_all(jobs.send(-1), sleep(5ms))), "no good");

  CHECK_REFUSED(on_every_loop([](event_loop& inner) -> task<> {
                  channel<int> own_jobs(1);
                  task_handle<int> dropped = inner.spawn(add_up(own_jobs));
                  co_await own_jobs.send(-1);
                  co_await sleep(1ms);
                  dropped = {};
                  co_await sleep(1h);
                }),
                "no good");
}

TEST_CASE("a handle may outlive the run that cancelled its task, and the loop") {
  channel<int> jobs(1);
  task_handle<int> worker;
  {
    event_loop loop(test::any_executor());
    worker = loop.spawn(add_up(jobs));
    loop.run(sleep(1ms));
    CHECK_THROWS_AS(loop.run(worker.join()), cancelled_error);
    worker = loop.spawn(add_up(jobs));
  }
  worker.cancel();
  CHECK(worker.done());
}

task<> lends_to_a_thread(channel<int>& jobs, std::string& refusal) {
  co_await jobs.send(1);
  std::thread([&] { refusal = event_loop("epoll").run(thrown_by(jobs.recv())); }).join();
}

TEST_CASE("a channel serves one run at a time") {
  channel<int> jobs(1);
  std::string refusal;
  event_loop("epoll").run(lends_to_a_thread(jobs, refusal));
  CHECK(refusal.starts_with("two threads use one channel"));
  CHECK(event_loop("epoll").run(jobs.recv()) == 1);
}

}  // namespace cowrk::spawn_test
