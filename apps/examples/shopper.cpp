// Log in, then browse:  cowrk -s shopper.cpp -c100 -d30s http://127.0.0.1:8080/
#include <cowrk/cowrk.hpp>
using namespace std::chrono_literals;

cowrk::task<> shopper(cowrk::user& u) {
  const auto login = u.step("login");  // a step has its own histogram and counters
  const auto browse = u.step("browse");

  const auto credentials = cowrk::http::post("/login").json(fmt::format(R"({{"user":{}}})", u.id()));
  auto reply = co_await u.send(login, credentials);
  if (!u.check("logged in", reply.status() == 200)) co_return;

  const auto items =
      cowrk::http::get("/items").header("Authorization", "Bearer " + reply.json_string("/token"));
  while (u.running()) {
    reply = co_await u.send(browse, items);
    u.check("has items", !reply.body().empty());
    co_await u.think(50ms, 150ms);
  }
}
COWRK_SCENARIO(shopper);
