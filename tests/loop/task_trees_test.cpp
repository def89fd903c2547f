// Random trees of tasks, with timeouts and cancellation. Each has one right result, however it is scheduled.

#include <cowrk/channel.hpp>
#include <cowrk/random.hpp>

#include "support/loops.hpp"

namespace cowrk::task_trees_test {

using namespace std::chrono_literals;

enum class kind : std::uint8_t {
  // Leaves.
  at_once,
  sleeps,
  uses_channel,
  uses_stream,
  uses_datagrams,
  accepts,
  // Branches.
  sequence,
  all,
  any,
  timeout,
  spawn,
  catches,
};

struct node {
  kind is = kind::at_once;
  /// Whether it ends by itself. A leaf that does not waits for what never comes.
  bool ends = true;
  int value = 0;
  std::vector<node> children;
};

node draw(random_source& dice, int depth, bool ends) {
  const auto roll = [&](kind lowest, kind highest) {
    return static_cast<kind>(dice.between(static_cast<int>(lowest), static_cast<int>(highest)));
  };
  node made{roll(ends ? kind::at_once : kind::sleeps, kind::accepts), ends,
            static_cast<int>(dice.between(0, 999))};
  if (depth == 0 || dice.between(0, 5) == 0) return made;
  made.is = roll(kind::sequence, kind::catches);
  const std::int64_t count = made.is <= kind::any ? dice.between(1, 3) : 1;
  const std::int64_t chosen = dice.between(0, count - 1);
  for (std::int64_t i = 0; i < count; ++i) {
    const bool coin = dice.between(0, 1) == 0;
    bool child_ends = ends || (i != chosen && coin);
    if (made.is == kind::any) child_ends = ends && i == chosen;
    // These three can end a child that would not end.
    if (made.is > kind::any) child_ends = ends && coin && made.is != kind::catches;
    made.children.push_back(draw(dice, depth - 1, child_ends));
  }
  return made;
}

/// The result of a tree that ends, worked out without running it.
std::string expected_of(const node& tree) {
  std::string text = std::to_string(tree.value);
  for (const node& child : tree.children) {
    if (child.ends) {
      text += "(" + expected_of(child) + ")";
    } else if (tree.is != kind::any) {
      text += "(cut)";
    }
  }
  return text;
}

struct world {
  event_loop& loop;
  /// Every running node holds a copy.
  std::shared_ptr<int> held = std::make_shared<int>();
};

task<std::string> run_node(world& in, const node& tree);

task<> use_stream(event_loop& loop, bool is_answered) {
  listener door = loop.listen("127.0.0.1:0");
  auto [near_end, far_end] = co_await when_all(connect("tcp://" + door.address()), door.accept());
  REQUIRE((near_end && far_end));
  if (is_answered) co_await far_end->send("line\n");
  const result<std::string> line = co_await near_end->recv_until("\n");
  CHECK(*line == "line\n");
}

task<> use_datagrams(event_loop& loop, bool is_answered) {
  udp_socket own = loop.bind_udp("127.0.0.1:0");
  if (is_answered) co_await own.send("note", own.address());
  const result<datagram> note = co_await own.recv();
  CHECK(note->bytes == "note");
}

task<> use_channel(bool is_answered, bool sends) {
  channel<int> values(1);
  if (is_answered) co_await when_all(values.send(1), values.send(2), values.recv());
  if (!is_answered && sends) co_await when_all(values.send(1), values.send(2));
  const std::optional<int> value = co_await values.recv();
  CHECK(value == 2);
}

task<> accept_one(event_loop& loop, bool is_answered) {
  listener door = loop.listen("127.0.0.1:0");
  if (is_answered) std::ignore = co_await connect("tcp://" + door.address());
  const result<stream> peer = co_await door.accept();
  CHECK(peer);
}

task<> pause_for(const node& leaf) {
  if (leaf.is != kind::at_once) co_await sleep(leaf.ends ? duration(leaf.value * 200ns) : 1h);
}

task<> run_leaf(event_loop& loop, const node& leaf) {
  switch (leaf.is) {
    case kind::uses_channel: return use_channel(leaf.ends, leaf.value % 2 == 0);
    case kind::uses_stream: return use_stream(loop, leaf.ends);
    case kind::uses_datagrams: return use_datagrams(loop, leaf.ends);
    case kind::accepts: return accept_one(loop, leaf.ends);
    default: return pause_for(leaf);
  }
}

/// How long a branch leaves its child alone.
duration patience_of(const node& tree) {
  return tree.ends && !tree.children[0].ends ? duration(tree.value * 300ns) : 1h;
}

task<std::string> run_spawned(world& in, const node& tree) {
  task_handle<std::string> child = in.loop.spawn(run_node(in, tree.children[0]));
  // If this is cancelled, the child is detached, and the end of the run frees it.
  const result<std::string> in_time = co_await with_timeout(patience_of(tree), child.join());
  if (in_time) co_return *in_time;
  child.cancel();
  try {
    std::string late = co_await child.join();
    co_return late;
  } catch (const cancelled_error&) {
    co_return "cut";
  }
}

task<std::string> throw_after(duration time) {
  co_await sleep(time);
  throw setup_error("cut");
}

task<std::string> run_beside_thrower(world& in, const node& tree) {
  try {
    co_await when_all(run_node(in, tree.children[0]), throw_after(patience_of(tree)));
  } catch (const setup_error& problem) {
    co_return problem.what();
  }
  co_return "not cut";
}

task<std::vector<std::string>> run_branch(world& in, const node& tree) {
  std::vector<task<std::string>> parts;
  parts.reserve(tree.children.size());
  for (const node& child : tree.children) parts.push_back(run_node(in, child));
  std::vector<std::string> texts;
  if (tree.is == kind::all) {
    texts = co_await when_all(std::move(parts));
  } else if (tree.is == kind::any) {
    const auto winner = co_await when_any(std::move(parts));
    texts.push_back(winner.second);
  } else if (tree.is == kind::timeout) {
    const result<std::string> text = co_await with_timeout(patience_of(tree), std::move(parts[0]));
    texts.push_back(text ? *text : "cut");
  } else {
    if (tree.is == kind::spawn) parts[0] = run_spawned(in, tree);
    if (tree.is == kind::catches) parts[0] = run_beside_thrower(in, tree);
    for (task<std::string>& part : parts) {
      std::string text = co_await part;
      texts.push_back(std::move(text));
    }
  }
  co_return texts;
}

task<std::string> run_node(world& in, const node& tree) {
  const std::shared_ptr<int> held = in.held;
  std::string text = std::to_string(tree.value);
  if (tree.children.empty()) {
    co_await run_leaf(in.loop, tree);
    co_return text;
  }
  const std::vector<std::string> texts = co_await run_branch(in, tree);
  for (const std::string& each : texts) text += "(" + each + ")";
  co_return text;
}

TEST_CASE("a random tree of tasks gives the same result on every executor, and leaves nothing behind") {
  const char* const executor = test::any_executor();
  const auto descriptors = test::open_descriptors();
  {
    event_loop loop(executor);
    world in{loop};
    for (std::uint64_t seed = 1; seed <= 300; ++seed) {
      INFO(executor << ", seed " << seed);
      random_source dice(seed);
      const node tree = draw(dice, 5, true);
      CHECK(loop.run(run_node(in, tree)) == expected_of(tree));
      CHECK(in.held.use_count() == 1);
    }
  }
  CHECK(test::open_descriptors() == descriptors);
}

}  // namespace cowrk::task_trees_test
