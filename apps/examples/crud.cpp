// A weighted mix, mostly reads:  cowrk -s crud.cpp -R2k -d30s http://127.0.0.1:8080/
#include <cowrk/cowrk.hpp>

namespace {

namespace http = cowrk::http;

std::string some_item(cowrk::user& u) { return fmt::format("/items/{}", u.random().between(1, 1000)); }

cowrk::task<> read_item(cowrk::user& u) {
  const auto reply = co_await u.send(u.step("read"), http::get(some_item(u)));
  u.check("read", reply.ok());
}

cowrk::task<> update_item(cowrk::user& u) {
  const auto change =
      http::put(some_item(u)).json(fmt::format(R"({{"stock":{}}})", u.random().between(0, 99)));
  const auto reply = co_await u.send(u.step("update"), change);
  u.check("updated", reply.ok());
}

cowrk::task<> create_then_delete(cowrk::user& u) {
  const std::string name = http::json_quote(fmt::format("item {} of user {}", u.iteration(), u.id()));
  const auto created =
      co_await u.send(u.step("create"), http::post("/items").json(R"({"name":)" + name + "}"));
  if (!u.check("created", created.status() == 201)) co_return;

  const auto deleted =
      co_await u.send(u.step("delete"), http::del("/items/" + http::url_escape(created.json_string("/id"))));
  u.check("deleted", deleted.ok());
}

}  // namespace

COWRK_SCENARIO(read_item, 7);
COWRK_SCENARIO(update_item, 2);
COWRK_SCENARIO(create_then_delete, 1);
