// One request, and a check on the last field of its JSON reply.

#include <cowrk/cowrk.hpp>

cowrk::task<> one_field(cowrk::user& u) {
  const auto reply = co_await u.send(u.step("get"), cowrk::http::get("/"));
  u.check("state", reply.json_string("/state") == "ok");
}
COWRK_SCENARIO(one_field);
