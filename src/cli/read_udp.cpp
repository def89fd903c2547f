#include "cli/read_udp.hpp"

#include "cli/read_body.hpp"
#include "client/udp_setup.hpp"

namespace cowrk::cli {

void require_datagrams(const arguments& given, const engine::plan& plan) {
  if (plan.url.target != "/" || !plan.url.credentials.empty())
    fail("a udp:// URL has only a host and a port; give what is to be sent with -b");
  if (plan.pipeline > 1)
    fail("--pipeline cannot be used with udp://: replies may be lost or come in any order; raise -c instead");
  if (given.has("requests-per-connection") && plan.requests_per_connection > 1)
    fail(
        "--requests-per-connection cannot be above 1 with udp://: a port that is closed would hide a surplus "
        "reply");
  if (plan.executor.kind == io::executor_kind::xdp)
    fail("udp:// needs another executor than xdp, which has only TCP");
  // Only each request shows how large its placeholders make it.
  if (has_templated_body(given, plan)) return;
  const std::string refusal = client::refusal_of_datagram(plan.body ? plan.body->size() : plan.message_size);
  for (const std::string_view name : {"body", "body-file", "message-size"}) {
    if (given.has(name) && !refusal.empty()) fail("--{}: {}", name, refusal);
  }
}

}  // namespace cowrk::cli
