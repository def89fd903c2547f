#include "engine/plan.hpp"

namespace cowrk::engine {

plan plan::for_one_user() const {
  plan alone = *this;
  alone.threads = alone.connections = alone.streams = 1;
  alone.shard = {};
  alone.requests.reset();
  alone.warmup = {};
  alone.rate = alone.connect_rate = 0;
  alone.stages.clear();
  return alone;
}

wire::request_spec plan::request_to(const net::url& where) const {
  wire::request_spec request{method, where.target, {{"Host", where.authority}}, body};
  for (const auto& field : fields) {
    if (equals_ignoring_case(field.first, "host")) {
      request.fields.front().second = field.second;
    } else {
      request.fields.push_back(field);
    }
  }
  if (!where.credentials.empty() && wire::find_field(fields, "authorization") == nullptr) {
    request.fields.emplace_back("Authorization", wire::basic_credentials(where.credentials));
  }
  return request;
}

}  // namespace cowrk::engine
