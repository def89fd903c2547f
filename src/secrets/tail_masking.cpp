#include "secrets/tail_masking.hpp"

#include <utility>

#include "metrics/value_names.hpp"
#include "secrets/filter.hpp"
#include "text/secret_set.hpp"

namespace cowrk::secrets {
namespace {

using metrics::sampled_request;

/// Masks each shared value once, so that it stays shared.
template <class Value, class Mask>
void mask_shared(metrics::tail_evidence& tail, std::shared_ptr<const Value> sampled_request::* member,
                 Mask mask) {
  std::map<std::shared_ptr<const Value>, std::shared_ptr<const Value>> masked;
  tail.for_each_request([&](sampled_request& each) {
    if (!(each.*member)) return;
    std::shared_ptr<const Value>& known = masked[each.*member];
    if (!known) {
      Value shown = mask(*(each.*member));
      known = shown == *(each.*member) ? each.*member : std::make_shared<const Value>(std::move(shown));
    }
    each.*member = known;
  });
}

void learn_secrets_of(const sampled_request& request) {
  if (!request.named->sent.empty()) learn_from(request.named->sent);
  for (const std::string& secret : request.named->secrets) learn_captured(secret);
}

}  // namespace

void mask_tail(metrics::run_result& result) {
  result.tail.for_each_request(learn_secrets_of);
  // A response may repeat a secret of its own, such as a new cookie.
  secret_set of_namers;
  for (const sampled_request& each : std::exchange(result.tail.namers, {})) {
    learn_secrets_of(each);
    mask_head(metrics::view_of(each.head), head_kind::lenient,
              [&](std::string_view secret, bool /*is_credential*/) { of_namers.add(secret); });
  }
  const auto mask_names = [&](std::vector<metrics::step>& list, bool are_servers) {
    for (metrics::step& each : list) {
      if (are_servers) each.name = of_namers.mask(mask_reply(each.name), {.is_reply = true});
    }
    // Two names may now be one.
    metrics::merge_values(list, {});
  };
  mask_shared(result.tail, &sampled_request::head, mask_response_head);
  mask_shared(result.tail, &sampled_request::named, [](const sampled_request::names& raw) {
    return sampled_request::names{raw.step, mask_text(raw.line), raw.error};
  });
  mask_names(result.groups, result.grouped_by.starts_with("header:"));
  mask_names(result.server_timings, true);
  for (metrics::scraped_series& series : result.scraped) series.labels = mask_reply(series.labels);
}

}  // namespace cowrk::secrets
