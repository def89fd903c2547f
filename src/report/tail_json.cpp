#include "report/tail_json.hpp"

#include "report/json_text.hpp"

namespace cowrk::report {
namespace {

namespace json = boost::json;
using metrics::sampled_request;

constexpr std::array<std::pair<const char*, std::uint64_t sampled_request::*>, 4> phases{{
    {"waiting_us", &sampled_request::waiting_us},
    {"connect_us", &sampled_request::connect_us},
    {"tls_us", &sampled_request::tls_us},
    {"first_byte_us", &sampled_request::first_byte_us},
}};

json::object request_json(const sampled_request& request) {
  json::object object{{"latency_us", request.latency_us},
                      {"due_s", rounded(request.due_s, 1e6)},
                      {"step", json_string(request.named->step)},
                      {"request", json_string(request.named->line)},
                      {"connection", request.connection},
                      {"address", json_string(metrics::view_of(request.address))},
                      {"new_connection", request.is_on_new_connection}};
  if (request.is_on_new_connection)
    object["opening"] =
        json::object{{"connect_us", request.opening_connect_us}, {"tls_us", request.opening_tls_us}};
  for (const auto& [name, member] : phases) object[name] = request.*member;
  object["body_us"] = request.body_us();
  object["lag_us"] = request.lag_us;
  object["status"] = request.status;
  object["error"] = json_string(request.named->error);
  object["head"] = json_string(metrics::view_of(request.head));
  object["answered"] = request.has_whole_response;
  if (request.head && request.has_whole_response) object["body_bytes"] = request.body_size;
  if (request.lacks_fields) object["head_is_cut"] = true;
  return object;
}

metrics::shared_text shared_or_null(std::string text) {
  return text.empty() ? nullptr : std::make_shared<const std::string>(std::move(text));
}

sampled_request read_request(const json_node& from) {
  sampled_request request;
  request.latency_us = from["latency_us"].count();
  request.due_s = from["due_s"].number();
  request.named = std::make_shared<const sampled_request::names>(
      sampled_request::names{from["step"].text(), from["request"].text(), from["error"].text()});
  request.connection = from["connection"].count();
  request.address = shared_or_null(from["address"].text());
  request.is_on_new_connection = from["new_connection"].flag();
  if (request.is_on_new_connection) {
    request.opening_connect_us = static_cast<std::uint32_t>(from["opening"]["connect_us"].count());
    request.opening_tls_us = static_cast<std::uint32_t>(from["opening"]["tls_us"].count());
  }
  for (const auto& [name, member] : phases) request.*member = from[name].count();
  if (request.body_us() != from["body_us"].count()) from.reject("does not add up");
  request.lag_us = from["lag_us"].count();
  request.status = static_cast<std::uint16_t>(from["status"].count());
  request.head = shared_or_null(from["head"].text());
  if (from.has("body_bytes")) request.body_size = from["body_bytes"].count();
  request.has_whole_response = from["answered"].flag();
  request.lacks_fields = from.has("head_is_cut");
  return request;
}

json::object finding_json(const metrics::tail_finding& found) {
  json::object object{{"kind", metrics::finding_kind_names.at(static_cast<std::size_t>(found.kind))},
                      {"text", json_string(found.text)}};
  if (!found.name.empty()) object["name"] = json_string(found.name);
  if (found.share_of_all) object["value"] = json_string(found.value);
  object["slowest"] = rounded(found.slowest, 1e12);
  object["share_of_slow"] = rounded(found.share_of_slow, 1e4);
  if (found.share_of_all) object["share_of_all"] = rounded(*found.share_of_all, 1e9);
  if (found.kind != metrics::finding_kind::pause) return object;
  object["count"] = found.pauses;
  object["first_s"] = rounded(found.first_s, 1e6);
  object["length_s"] = rounded(found.length_s, 1e6);
  if (found.period_s) object["period_s"] = rounded(*found.period_s, 1e6);
  return object;
}

metrics::tail_finding read_finding(const json_node& from) {
  metrics::tail_finding found{.kind = from["kind"].choice<metrics::finding_kind>(metrics::finding_kind_names),
                              .name = from.has("name") ? from["name"].text() : "",
                              .value = from.has("value") ? from["value"].text() : "",
                              .text = from["text"].text(),
                              .slowest = from["slowest"].number(),
                              .share_of_slow = from["share_of_slow"].number()};
  if (from.has("share_of_all")) found.share_of_all = from["share_of_all"].number();
  if (found.kind != metrics::finding_kind::pause) return found;
  found.pauses = from["count"].count();
  found.first_s = from["first_s"].number();
  found.length_s = from["length_s"].number();
  if (from.has("period_s")) found.period_s = from["period_s"].number();
  return found;
}

/// Lots are written without their lowest bits, so that a reader which takes numbers for doubles keeps them.
constexpr unsigned dropped_lot_bits = 11;

metrics::request_sample::lot read_lot(const json_node& from) {
  return from.count() << dropped_lot_bits | ((1U << dropped_lot_bits) - 1);
}

json::object sample_json(const metrics::tail_evidence& tail) {
  const auto entry_json = [&](const metrics::request_sample::entry& each) {
    json::object object = request_json(tail.sample.at(each));
    object["lot"] = each.drawn >> dropped_lot_bits;
    return object;
  };
  const auto silence_json = [](const metrics::silence& each) {
    return json::object{{"from_s", rounded(each.from_s, 1e6)},
                        {"until_s", rounded(each.until_s, 1e6)},
                        {"held", each.held},
                        {"responses_before", each.responses_before},
                        {"together_s", rounded(each.together_s, 1e6)},
                        {"lag_s", rounded(each.lag_s, 1e6)}};
  };
  return {{"population", tail.sample.population},
          {"highest_lot", tail.sample.highest_lot() >> dropped_lot_bits},
          {"requests", array_of(tail.sample.entries(), entry_json)},
          {"users", tail.silences.users},
          {"silences", array_of(tail.silences.stretches, silence_json)}};
}

void read_sample(const json_node& from, metrics::tail_evidence& tail) {
  tail.sample.population = from["population"].count();
  tail.sample.limit_lots(read_lot(from["highest_lot"]));
  for (const json_node& each : from["requests"].list([](const json_node& each) { return each; }))
    tail.sample.add(read_lot(each["lot"]), read_request(each));
  tail.sample.prune();
  tail.silences = {from["users"].count(), from["silences"].list([](const json_node& each) {
                     return metrics::silence{each["from_s"].number(), each["until_s"].number(),
                                             each["held"].count(),    each["together_s"].number(),
                                             each["lag_s"].number(),  each["responses_before"].count()};
                   })};
}

json::object series_json(const metrics::scraped_series& series) {
  const auto point_json = [](const metrics::scraped_series::point& each) {
    return json::object{{"t_s", rounded(each.t_s, 1e6)}, {"value", each.value}};
  };
  return {{"url", json_string(series.url)},
          {"metric", json_string(series.metric)},
          {"labels", json_string(series.labels)},
          {"reading", metrics::reading_names.at(static_cast<std::size_t>(series.is))},
          {"mean", series.mean},
          {"points", array_of(series.points, point_json)}};
}

metrics::scraped_series read_series(const json_node& from) {
  return {from["url"].text(),
          from["metric"].text(),
          from["labels"].text(),
          from["reading"].choice<metrics::scraped_series::reading>(metrics::reading_names),
          from["mean"].any_number(),
          from["points"].list([](const json_node& each) {
            return metrics::scraped_series::point{each["t_s"].number(), each["value"].any_number()};
          })};
}

}  // namespace

void put_tail(json::object& object, const metrics::run_result& result) {
  object["slowest"] = array_of(result.tail.slowest.sorted(), request_json);
  object["findings"] = array_of(result.findings, finding_json);
  if (result.tail.sample.population > 0) object["tail_sample"] = sample_json(result.tail);
  if (!result.scraped.empty()) object["scraped"] = array_of(result.scraped, series_json);
}

void read_tail(const json_node& from, metrics::run_result& result) {
  if (from.has("slowest")) {
    for (const sampled_request& each : from["slowest"].list(read_request)) result.tail.slowest.add(each);
  }
  if (from.has("findings")) result.findings = from["findings"].list(read_finding);
  if (from.has("tail_sample")) read_sample(from["tail_sample"], result.tail);
  if (from.has("scraped")) result.scraped = from["scraped"].list(read_series);
}

}  // namespace cowrk::report
