// A user of a web application, who logs in, keeps a token fresh, opens a page and has a report made:
//   cowrk -s portal.cpp --users 30s:100,1m:100,30s:0 --check 'page.p99<1s,errors=0' http://127.0.0.1:8080/
#include <cowrk/cowrk.hpp>

using namespace std::chrono_literals;
namespace http = cowrk::http;

struct session {
  std::string refresh_token;
};

bool take_tokens(cowrk::user& u, const http::response& reply) {
  u.state<session>().refresh_token = reply.json_string("/refresh");
  u.set_header("Authorization", "Bearer " + reply.json_string("/access"));
  return u.check("has a token", reply.ok());
}

cowrk::task<bool> log_in(cowrk::user& u) {
  const auto form = co_await u.send("login form", http::get("/login"));
  const auto credentials = http::post("/login").form("csrf", form.form_value("csrf")).form("user", u.id());
  const auto reply = co_await u.send("login", credentials);
  co_return take_tokens(u, reply);
}

/// A token that has run out is no error: it is refreshed, and the page is asked for again.
cowrk::task<http::response> open_home(cowrk::user& u) {
  auto home = co_await u.send("home", http::get("/home").expect("200,401"));
  if (home.status() != 401) co_return home;
  const auto renewal = http::post("/refresh").form("token", u.state<session>().refresh_token);
  const auto reply = co_await u.send("refresh", renewal);
  take_tokens(u, reply);
  home = co_await u.send("home", http::get("/home"));
  co_return home;
}

cowrk::task<> load_page(cowrk::user& u) {
  const auto page = u.transaction("page");
  const auto home = co_await open_home(u);
  std::vector<http::request> assets;
  for (const std::string& path : home.json_array("/assets")) assets.push_back(http::get(path));
  co_await u.send_all("assets", std::move(assets));
}

cowrk::task<> make_report(cowrk::user& u) {
  auto job = u.transaction("job");
  const auto upload = http::post("/jobs").file("sheet", "sales.csv", "month,sum\n1,20\n", "text/csv");
  auto reply = co_await u.send("upload", upload);
  const auto progress = http::get("/jobs/" + reply.json_string("/id")).timeout(5s);
  int polls = 0;
  for (; reply.json_string("/state") == "running" && polls < 100; ++polls) {
    co_await u.think(20ms);
    reply = co_await u.send("poll", progress);
  }
  u.metric("polls").record(polls);
  if (!u.check("job done", reply.json_string("/state") == "done")) job.discard();
}

cowrk::task<> portal(cowrk::user& u) {
  if (u.state<session>().refresh_token.empty()) {
    const bool is_in = co_await log_in(u);
    if (!is_in) co_return;
  }
  co_await load_page(u);
  co_await make_report(u);
  co_await u.think(50ms, 150ms);
}
COWRK_SCENARIO(portal);
