// Scenarios for test_stream_scenarios.py. The first argument chooses one; each reports through its checks.

#include <cowrk/cowrk.hpp>

#include <map>

namespace {

namespace http = cowrk::http;

cowrk::task<> reads_a_completion(cowrk::user& u) {
  const auto request = http::post(u.args().at(1)).json("{}");
  auto stream = co_await u.llm("chat", request);
  u.check("cookie kept", u.cookie("stream") == "1" || stream.head().status() != 200);
  std::string text;
  while (true) {
    const auto event = co_await stream.next();
    if (!event) {
      u.check(std::string(event.error().cause()) + ':' + text + stream.head().body(), true);
      break;
    }
    text += event->json_string("/choices/0/delta/content");
  }
}

cowrk::task<> leaves_early(cowrk::user& u) {
  const auto request = http::get("/?n=1e9");
  auto& kept = u.state<http::event_stream>();
  kept = co_await u.events("feed", request);
  for (int i = 0; i < 3; ++i) {
    const auto event = co_await kept.next();
    u.check("has an id", event && event->type() == "message" && !event->id().empty());
  }
}

cowrk::task<> chats(cowrk::user& u) {
  u.set_cookie("session", "s1");
  u.set_header("X-User", "ann");
  auto socket = co_await u.websocket(u.args().at(1));
  if (!socket) co_return;
  const auto reply = co_await socket->ask("say", R"({"n":7})");
  u.check(reply ? "echoed" : reply.error().cause(), !reply || reply->json_number("/n") == 7);
  if (!reply) co_return;
  co_await socket->send_binary("\xff");
  const auto bytes = co_await socket->recv();
  u.check("bytes", bytes && bytes->type() == "binary" && bytes->text() == "\xff");
}

/// With a third argument, it reads the greeting first.
cowrk::task<> asks_once(cowrk::user& u) {
  auto socket = co_await u.websocket(u.args().at(1));
  if (!socket) co_return;
  if (u.args().size() > 2) {
    const auto greeting = co_await socket->recv();
    if (!greeting) co_return;
  }
  const auto reply = co_await socket->ask("say", "ask");
  u.check("answered", static_cast<bool>(reply));
}

cowrk::task<> calls(cowrk::user& u) {
  u.set_header("X-User", "ann");
  const auto item = co_await u.grpc("get", "shop.v1.Shop/Get", R"({"itemName":"a"})");
  u.check("unary", item.ok() && item.json_string("/itemName") == "a");
  const auto traded = co_await u.grpc("trade", "shop.v1.Shop/Trade", R"([{"id":1},{"id":2}])");
  u.check("stream", traded.ok() && traded.messages.size() == 2 && traded.json_string("/id") == "2");
  const auto failed = co_await u.grpc("fail", "shop.v1.Shop/Get", R"({"failWith":5})");
  u.check("status", failed.status == "NOT_FOUND" && failed.detail.starts_with("as asked"));
}

/// The arguments are a method, the JSON to send, and a text that the reply must have.
cowrk::task<> calls_once(cowrk::user& u) {
  const auto reply = co_await u.grpc("call", u.args().at(1), u.args().at(2));
  u.check("has the text",
          reply.ok() && reply.messages.back().text().find(u.args().at(3)) != std::string::npos);
}

cowrk::task<> chosen(cowrk::user& u) {
  const std::map<std::string, cowrk::task<> (*)(cowrk::user&)> flows{
      {"llm", reads_a_completion}, {"leaves", leaves_early}, {"chat", chats},
      {"ask", asks_once},          {"grpc", calls},          {"call", calls_once}};
  return flows.at(u.args().at(0))(u);
}

}  // namespace

COWRK_SCENARIO(chosen);
