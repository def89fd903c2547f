#include "client/other_origins.hpp"

#include "support/catch.hpp"
#include "support/client_rig.hpp"

namespace cowrk::other_origins_test {

using namespace std::chrono_literals;
using client::other_origins;
using client::visit_reason;

net::url host(std::size_t number) { return net::parse_url(fmt::format("http://h{}.test/", number)); }

struct origins_rig : test::client_rig {
  origins_rig() {
    options.network.connect_to = net::host_port{"127.0.0.1", 8000};
    add("GET");
    server->script = [](test::conversation& with) { with.client.write("HTTP/1.1 204 No Content\r\n\r\n"); };
  }

  /// Sends a request to each host from `first` up to `last`.
  task<> visit(std::size_t first, std::size_t last, visit_reason reason = visit_reason::redirect) {
    for (std::size_t number = first; number < last; ++number) {
      const net::url url = host(number);
      const result<other_origins::visit> found = co_await connection.others().go_to(url, reason);
      co_await send(found->carrier());
      co_await loop.sleep_for(1ms);
    }
  }
  [[nodiscard]] std::size_t connects() const { return server->conversations.size(); }

  client::route_table routes{options, {}};
  client::connection connection{context, routes};
};

TEST_CASE("other origins: a connection keeps the hosts that were used last") {
  const auto [reason, most] = GENERATE(table<visit_reason, std::size_t>(
      {{visit_reason::redirect, 16}, {visit_reason::named_by_scenario, 100}}));
  origins_rig rig;
  std::vector<std::size_t> connects;
  const auto visits = [&](visit_reason why, std::size_t limit) -> task<> {
    co_await rig.visit(0, limit, why);
    co_await rig.visit(0, 1, why);
    connects.push_back(rig.connects());
    co_await rig.visit(limit, limit + 1, why);
    co_await rig.visit(0, 1, why);
    connects.push_back(rig.connects());
    co_await rig.visit(1, 2, why);
    connects.push_back(rig.connects());
  };
  rig.loop.spawn(visits(reason, most));
  rig.run();
  CHECK(connects == std::vector{most, most + 1, most + 2});
}

TEST_CASE("other origins: the host of a redirect is closed after five idle seconds") {
  const auto [reason, pause, connects] =
      GENERATE(table<visit_reason, duration, std::size_t>({{visit_reason::redirect, 4900ms, 1},
                                                           {visit_reason::redirect, 5100ms, 3},
                                                           {visit_reason::named_by_scenario, 15s, 1}}));
  origins_rig rig;
  const auto visits = [&](visit_reason why, duration between) -> task<> {
    for (int i = 0; i < 3; ++i) {
      co_await rig.visit(0, 1, why);
      co_await rig.loop.sleep_for(between);
    }
  };
  rig.loop.spawn(visits(reason, pause));
  CHECK(rig.run().requests.responses == 3);
  CHECK(rig.connects() == connects);
}

TEST_CASE("other origins: a channel that is in use is not closed") {
  origins_rig rig;
  const auto visits = [&]() -> task<> {
    const net::url url = host(0);
    const result<other_origins::visit> held =
        co_await rig.connection.others().go_to(url, visit_reason::redirect);
    co_await rig.send(held->carrier());
    co_await rig.visit(1, 41);
    co_await rig.loop.sleep_for(20s);
    co_await rig.send(held->carrier());
  };
  rig.loop.spawn(visits());
  CHECK(rig.run().requests.responses == 42);
  CHECK(rig.connects() == 41);
}

TEST_CASE("other origins: a thread forgets the routes that were asked for longest ago") {
  origins_rig rig;
  std::vector<std::weak_ptr<client::route>> found;
  const auto look_up = [&]() -> task<> {
    for (std::size_t number = 0; number < 1030; ++number) {
      const net::url url = host(number);
      const result<std::shared_ptr<client::route>> to = co_await rig.routes.find(rig.loop, url);
      found.emplace_back(*to);
      co_await rig.loop.sleep_for(1ms);
    }
  };
  rig.loop.spawn(look_up());
  rig.run();
  REQUIRE(found.size() == 1030);
  for (std::size_t number = 0; number < found.size(); ++number)
    REQUIRE(found[number].expired() == (number < 6));
}

}  // namespace cowrk::other_origins_test
