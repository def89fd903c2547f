#include "secrets/tail_masking.hpp"

#include "metrics/value_names.hpp"
#include "secrets/filter.hpp"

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

/// Two names may be one once they are masked.
void mask_value_names(std::vector<metrics::step>& list) {
  for (metrics::step& each : list) each.name = mask_reply(each.name);
  metrics::merge_values(list, {});
}

}  // namespace

void mask_tail(metrics::run_result& result) {
  result.tail.for_each_request([](const sampled_request& each) {
    if (!each.named->sent.empty()) learn_from(each.named->sent);
    for (const std::string& secret : each.named->secrets) learn_captured(secret);
  });
  mask_shared(result.tail, &sampled_request::head, mask_response_head);
  mask_shared(result.tail, &sampled_request::named, [](const sampled_request::names& raw) {
    return sampled_request::names{raw.step, mask_text(raw.line), raw.error};
  });
  mask_value_names(result.groups);
  mask_value_names(result.server_timings);
  for (metrics::scraped_series& series : result.scraped) series.labels = mask_reply(series.labels);
}

}  // namespace cowrk::secrets
