#include "app/run.hpp"
#include "app/sweep.hpp"
#include "io/executor.hpp"
#include "serve/server.hpp"
#include "support/catch.hpp"

namespace cowrk::options_test {

TEST_CASE("a run and a sweep need only typed options") {
  serve::server_options serving;
  io::settle_executor(serving.executor);
  const serve::embedded_server server(serving);

  app::run_options options;
  options.plan.url = net::parse_url("http://" + server.authority() + "/");
  options.plan.executor = serving.executor;
  options.plan.requests = 20;
  options.checks = analysis::parse_checks("errors<1");
  app::cluster alone;
  app::outputs out({}, false);
  const app::context call{alone, out};

  const metrics::run_result result = app::run_once(call, options);
  CHECK(result.requests.responses == 20);
  CHECK(app::exit_code_for(result) == app::exit_success);

  app::sweep_options sweep{{{{{"checks", "lax"}}, options}, {{{"checks", "strict"}}, options}}, 2};
  sweep.variants.back().run.checks = analysis::parse_checks("errors>0");
  CHECK(app::run_sweep(call, sweep) == app::exit_check_failed);
}

}  // namespace cowrk::options_test
