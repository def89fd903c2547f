#include "client/redirect_follower.hpp"

#include "secrets/credentials.hpp"
#include "text/hidden_values.hpp"
#include "wire/redirects.hpp"

namespace cowrk::client {

bool stays_behind_on_redirect(std::string_view name, std::string_view value) {
  return wire::is_bound_to_origin(name) || secrets::is_credential_header(name) ||
         (!secrets::is_harmless_header(name) && without_hidden_values(value) != value);
}

task<> redirect_follower::follow(request_tracker& tracker, unsigned limit) {
  if (tracker.size() > 1)
    fail("--follow-redirects cannot be used with a script that sends several requests at once");
  while (tracker.is_redirected() && !tracker.thread().ledger.is_closed()) {
    hop next{};
    const bool is_past_limit = tracker.redirect().hops >= limit;
    const wire::request_batch* const request = is_past_limit ? nullptr : prepare(tracker, next);
    if (request == nullptr) {
      tracker.refuse_redirect(error(is_past_limit ? "too_many_redirects" : "bad_redirect"));
      break;
    }
    tracker.open_hop(*request);
    // A redirect may lead to a server that is down, which must not hold this user for good.
    const bool retries = std::exchange(tracker.retries_connect, false);
    co_await send_hop(tracker, next);
    tracker.retries_connect = retries;
  }
}

const wire::request_batch* redirect_follower::prepare(const request_tracker& tracker, hop& next) {
  try {
    const net::url from = address_of(tracker);
    next.to = net::resolve_reference(from, tracker.redirect().location);
    next.changes_origin = next.to.origin() != from.origin();
    next.becomes_get =
        wire::becomes_get(tracker.redirect().status, tracker.batch().method(tracker.request(0)));
    return next.to.is_http() ? &write_hop(tracker, next) : nullptr;
  } catch (const setup_error&) {
    return nullptr;
  }
}

}  // namespace cowrk::client
