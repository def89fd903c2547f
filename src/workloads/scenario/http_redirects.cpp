// How a scenario's request is sent on after a redirect: with the cookies and headers for its new place.

#include "wire/redirects.hpp"
#include "workloads/scenario/user_state.hpp"

namespace cowrk::detail {

net::url http_client::address_of(const client::request_tracker& tracker) const {
  if (tracker.redirect().hops > 0) return detour_->place;
  return net::resolve_reference(user_.thread.worker.plan().url, request_->target_);
}

const wire::request_batch& http_client::write_hop(const client::request_tracker& tracker, const hop& next) {
  const wire::request last = tracker.request(0);
  if (tracker.redirect().hops == 0) detour_ = std::make_unique<detour>(detour{*request_});
  http::request& request = detour_->request;
  if (next.changes_origin) drop_credentials(request, terms.secret_headers);
  if (next.becomes_get) {
    std::erase_if(request.headers_, [](const auto& field) { return wire::describes_body(field.first); });
    request.method_ = "GET";
    request.body_.reset();
    request.content_type_.clear();
  }
  const net::url& place = detour_->place = next.to;
  const bool is_home = place.origin() == user_.thread.worker.plan().url.origin();
  request.target_ =
      is_home ? place.target : fmt::format("{}://{}{}", place.scheme, place.scoped_authority(), place.target);

  destination& to = detour_->to;
  const bool has_lost_body = to.has_lost_body || next.becomes_get;
  const bool has_strayed = destination_->has_strayed || next.changes_origin;
  to = locate(request, detour_->elsewhere, false);
  to.host = host_for(request, to);
  to.has_lost_body = has_lost_body;
  to.has_strayed = has_strayed;
  destination_ = &to;
  write_request(detour_->batch, last.step, request, to);
  detour_->batch.requests.back().expected = last.expected;
  return detour_->batch;
}

task<> http_client::send_hop(client::request_tracker& tracker, const hop& /*next*/) {
  if (user_.thread.options.debug) user_.trace("> ", joined(detour_->batch.text.read()));
  *reply_ = {};
  channel_ = nullptr;
  if (destination_->is_home) {
    co_await home_channel().exchange(tracker);
  } else {
    co_await exchange_elsewhere(client::visit_reason::redirect);
  }
  absorb();
}

}  // namespace cowrk::detail
