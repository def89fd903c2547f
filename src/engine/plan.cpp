#include "engine/plan.hpp"

#include "text/json_records.hpp"

namespace cowrk::engine {

plan plan::for_one_user() const {
  plan alone = *this;
  alone.threads = alone.connections = alone.streams = 1;
  alone.shard = {};
  alone.requests.reset();
  alone.warmup = alone.drain = alone.overtime = {};
  alone.rate = alone.connect_rate = 0;
  alone.stages.clear();
  alone.user_stages.clear();
  alone.arrival_times.reset();
  return alone;
}

bool plan::has_untyped_json() const {
  return body && wire::find_field(fields, "content-type") == nullptr && is_json_container(*body);
}

wire::field_list plan::fields_for(const net::url& where) const {
  wire::field_list all{{"Host", where.authority}};
  for (const auto& field : fields) {
    if (equals_ignoring_case(field.first, "host")) {
      all.front().second = field.second;
    } else if (!field.second.empty() || !equals_ignoring_case(field.first, "content-type")) {
      // As in curl, an empty Content-Type only keeps the default from being added.
      all.push_back(field);
    }
  }
  if (!where.credentials.empty() && wire::find_field(fields, "authorization") == nullptr) {
    all.emplace_back("Authorization", wire::basic_credentials(where.credentials));
  }
  return all;
}

}  // namespace cowrk::engine
