#include "workloads/scenario/gcc12_lint.hpp"
#include "support/catch.hpp"

namespace cowrk::gcc12_lint_test {

TEST_CASE("the forms of co_await that GCC 12 miscompiles are found, and no others") {
  const auto count = [](std::string_view source) { return scenarios::find_risky_awaits(source).size(); };
  for (const char* risky :
       {"if (co_await a()) {}", "while (!(co_await a()).ok()) {}", "for (int i = 0; co_await a(); ++i) {}",
        "x = b && co_await a();", "x = b ? co_await a() : 1;", "co_await a(options{name});"}) {
    CHECK(count(risky) == 1);
  }
  CHECK(
      count(
          R"src(if (a && b) co_await x; for (;;) r = co_await y(b ? 1 : 2); auto&& z = co_await f("{", R"({"a":1})");
                    // if (co_await a())
                    while (u.running()) { co_await g(1'000); })src") == 0);
}

}  // namespace cowrk::gcc12_lint_test
