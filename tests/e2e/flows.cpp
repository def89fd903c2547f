// Scenarios for test_scenarios.py. The first argument chooses one; each reports through its checks.

#include <cowrk/cowrk.hpp>

#include <fmt/format.h>

#include <stdexcept>

namespace {

namespace http = cowrk::http;

cowrk::task<> builds_requests(cowrk::user& u) {
  co_await u.send(http::get("/a b").query("q", "x&y=z").header("Tag", "1"));
  co_await u.send(http::post("/form").form("a", "1 2").form("b", "\r\n"));
  co_await u.send(http::request("REPORT", "/raw").body(std::string("a\0b", 3), "text/odd"));
}

cowrk::task<> follows_with_cookies(cowrk::user& u) {
  const auto reply = co_await u.send(http::post("/start").json("{}").follow_redirects());
  u.check("decoded", reply.json_string("/list/1/name") == "b" && reply.json_number("/n") == 2.5);
  u.check("repeats kept", reply.headers("x-twice").size() == 2);
  u.check("cookie kept", u.cookie("session") == "s1");
}

cowrk::task<> returns_json(cowrk::user& u) {
  const auto reply = co_await u.send(http::get("/"));
  const std::string& pointer = u.args().at(1);
  const std::optional<double> number = reply.json_number(pointer);
  const auto echo = http::post("/")
                        .header("String", reply.json_string(pointer))
                        .header("Number", number ? fmt::format("{}", *number) : "none")
                        .json(reply.json(pointer).value_or("absent"));
  co_await u.send(echo);
}

cowrk::task<> reports_errors(cowrk::user& u) {
  const auto reply = co_await u.send(http::get("/"));
  u.check(reply.error() ? reply.error().cause() : "answered", true);
}

cowrk::task<> reads_rows(cowrk::user& u) {
  co_await u.send(http::get("/" + http::url_escape(u.next_row()["NAME"])));
}

cowrk::task<> speaks_raw(cowrk::user& u) {
  auto stream = co_await u.connect();
  auto timer = co_await u.start(u.step("raw"));
  co_await stream->send("GET /raw HTTP/1.1\r\n\r\n");
  const auto head = co_await stream->recv_until("\r\n\r\n");
  const auto body = co_await stream->recv_exactly(2);
  timer.stop(body.error());
  u.check("read", head->starts_with("HTTP/1.1 200") && *body == "ok");
}

cowrk::task<> echoes_twice(cowrk::user& u) {
  auto stream = co_await u.connect();
  for (int i = 0; i < 2; ++i) {
    auto timer = co_await u.start(u.step("echo"));
    co_await stream->send("hello");
    const auto echo = co_await stream->recv_exactly(5);
    timer.stop(echo.error());
  }
}

cowrk::task<> finishes_first(cowrk::user& u) {
  auto stream = co_await u.connect();
  auto timer = co_await u.start("ask");
  co_await stream->send("question");
  const cowrk::error failure = co_await stream->shutdown_send();
  const auto answer = co_await stream->recv_exactly(6);
  timer.stop(failure ? failure : answer.error());
  u.check("heard", *answer == "answer");
}

cowrk::task<> finishes_last(cowrk::user& u) {
  auto stream = co_await u.connect();
  auto timer = co_await u.start("answer");
  const auto answer = co_await stream->recv_exactly(6);
  const auto end = co_await stream->recv();
  const cowrk::error failure = co_await stream->send("question");
  timer.stop(failure);
  u.check("heard", *answer == "answer" && end.error() == cowrk::errors::connection_closed);
}

cowrk::task<> pools_streams(cowrk::user& u) {
  static cowrk::channel<cowrk::stream> pool(100);
  auto opened = co_await cowrk::connect(u.args().at(1));
  auto timer = co_await u.start("pooled");
  co_await opened->send("GET / HTTP/1.1\r\n\r\n");
  const auto answer = co_await opened->recv_view();
  timer.stop(answer.error());
  co_await pool.send(std::move(*opened));
  co_await u.send(http::get("/"));
}

cowrk::task<> counts_events(cowrk::user& u) {
  auto stream = co_await u.events("feed", http::get("/"));
  for (bool is_open = true; is_open;) {
    const auto event = co_await stream.next();
    is_open = static_cast<bool>(event);
  }
  u.check("read to the end", true);
}

cowrk::task<> spawns_a_reader(cowrk::user& u) {
  u.spawn(counts_events(u));
  co_await u.think(std::chrono::milliseconds(1));
}

cowrk::task<> throws_later(cowrk::user& u) {
  if (u.iteration() == 3) throw std::runtime_error("out of ideas");
  co_await u.send(http::get("/"));
}

cowrk::task<> fills_in_a_form(cowrk::user& u) {
  u.set_header("Tag", "mine");
  const auto page = co_await u.send("page", http::get("/").query("n", 3).header("Share", 0.5).expect(404));
  u.set_header("Tag", "");
  const auto form = http::post("/")
                        .form("token", page.form_value("token"))
                        .form("title", page.between("<h1>", "</h1>"))
                        .file("sheet", "a \"b\".csv", std::string_view("1\0\r\n--", 6), "text/csv");
  co_await u.send(form);
}

cowrk::task<> measures(cowrk::user& u) {
  auto whole = u.transaction("<whole>");
  const auto reply = co_await u.send(http::get("/"));
  whole.stop();
  u.metric("size").record(reply.body().size());
}

cowrk::task<> uses_tls_itself(cowrk::user& u) {
  const std::string& url = u.args().at(1);
  const cowrk::tls_settings trusting{.ca_file = u.args().at(2)};
  const cowrk::tls_settings careless{.verify = false};
  const auto unknown = co_await cowrk::connect(url);
  const auto unverified = co_await cowrk::connect(url, careless);
  auto known = co_await cowrk::connect(url, trusting);
  co_await known->send_view("GET /tls HTTP/1.1\r\n\r\n");
  const auto answer = co_await known->recv_view();
  u.check("verified", !unknown && unverified && answer->starts_with("HTTP/1.1 200"));
  co_await u.send(http::get("/"));
}

cowrk::task<> crashes(cowrk::user& u) {
  co_await u.send(http::get("/"));
  std::abort();
}

cowrk::task<> browses(cowrk::user& u) {
  const auto page = u.transaction("page");
  const auto reply = co_await u.send("browse", http::get("/"));
  u.check("ok", reply.ok());
}

cowrk::task<> checks_the_size(cowrk::user& u) {
  const auto reply = co_await u.send(http::get("/x"));
  u.check("whole", reply.ok() && std::to_string(reply.body().size()) == u.args().at(1));
}

cowrk::task<> does_nothing(cowrk::user& /*u*/) { co_return; }

cowrk::task<> chosen(cowrk::user& u) {
  const std::map<std::string, cowrk::task<> (*)(cowrk::user&)> flows{
      {"requests", builds_requests}, {"redirects", follows_with_cookies},
      {"errors", reports_errors},    {"rows", reads_rows},
      {"raw", speaks_raw},           {"throws", throws_later},
      {"nothing", does_nothing},     {"json", returns_json},
      {"echoes", echoes_twice},      {"form", fills_in_a_form},
      {"measures", measures},        {"tls", uses_tls_itself},
      {"browses", browses},          {"crashes", crashes},
      {"size", checks_the_size},     {"first", finishes_first},
      {"last", finishes_last},       {"pool", pools_streams},
      {"reader", spawns_a_reader}};
  return flows.at(u.args().at(0))(u);
}

}  // namespace

COWRK_SCENARIO(chosen);
