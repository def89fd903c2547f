#pragma once

#include <deque>

#include "workloads/flow/capture.hpp"
#include "workloads/flow/step_request.hpp"
#include "workloads/targets/listed_secrets.hpp"

// Flows that have been checked, and are ready to run. All threads read them.
namespace cowrk::flows {

/// One of the values that each user holds.
struct slot {
  std::string name;
  /// Of --user-data, unless it is captured.
  std::optional<std::size_t> column;
  bool is_secret = false;
  bool goes_into_header = false;
  /// Set if it starts a URL. It then holds that other slot's value as a whole URL, since a link is relative
  /// to the response that gave it.
  std::optional<std::size_t> link_of;
};

struct polling {
  duration every;
  duration limit;
  /// Of the transaction and of the check.
  std::string name;
};

struct step {
  step(const step_definition& definition, const request_setting& setting, std::size_t place)
      : written(definition), index(place), request(definition, setting) {}

  const step_definition& written;
  /// Among the steps of all flows.
  std::size_t index;
  std::string name;
  step_request request;
  std::vector<capture> captures;
  std::optional<polling> until;
  duration shortest_think{};
  duration longest_think{};

  /// Those that its request and its expectations read.
  std::set<std::size_t> slots_used;
  bool uses_data = false;
  /// Whether a server gives the start of its URL.
  bool is_led = false;
  /// With its placeholders.
  std::string written_url;
  /// Where it sends a captured secret.
  bool has_secret_url = false;
  std::vector<std::string> secret_headers;

  /// The statuses that send it to an earlier step to log in again, and which step that is.
  wire::status_set renews_on;
  std::vector<std::pair<wire::status_set, const step*>> logins;
  /// For a login: the statuses that it is for, and the steps that renew it, of which it is the last.
  wire::status_set renewed_on;
  std::vector<const step*> renewal;

  [[nodiscard]] scope once() const noexcept { return written.once; }
  [[nodiscard]] bool reads_response() const noexcept { return until || !captures.empty(); }
  [[nodiscard]] bool feeds(const step& later) const {
    return std::ranges::any_of(captures,
                               [&](const capture& each) { return later.slots_used.contains(each.slot); });
  }
};

struct flow {
  std::string name;
  double weight = 1;
  /// With the common ones.
  std::vector<step*> steps;
  bool uses_data = false;
};

struct program {
  /// Throws a setup_error that names the file and the line. It asks the server for nothing but gRPC's
  /// schemas.
  program(const engine::plan& plan, flow_options given);
  program(const program&) = delete;
  program& operator=(const program&) = delete;
  ~program() = default;

  flow_options options;
  /// The common ones come first.
  std::deque<step> steps;
  std::vector<flow> flows;
  std::vector<slot> slots;
  /// Null without those files.
  std::shared_ptr<const data_table> data;
  std::shared_ptr<const data_table> user_data;
  targets::secret_search secrets;
};

}  // namespace cowrk::flows
