// What the plain run sends, as a scenario.

#include <cowrk/cowrk.hpp>

cowrk::task<> one_request(cowrk::user& u) { co_await u.send(u.step("get"), cowrk::http::get("/")); }
COWRK_SCENARIO(one_request);
