#pragma once

#include <optional>

#include "metrics/request_sample.hpp"
#include "metrics/silences.hpp"

namespace cowrk::metrics {

/// What a run has gathered to explain its slow requests.
struct tail_evidence {
  slowest_requests slowest;
  request_sample sample;
  common_silences silences;
  /// It is of many short runs, each with connections and a clock of its own.
  bool is_of_slices = false;
  /// Until secrets are masked: the requests whose responses gave the groups and Server-Timing their names.
  std::vector<sampled_request> namers;

  template <class Change>
  void for_each_request(Change change) {
    slowest.for_each(change);
    sample.for_each(change);
  }
  void delay(double by_s) {
    for_each_request([&](sampled_request& each) { each.due_s += by_s; });
    for (silence& each : silences.stretches) {
      each.from_s += by_s;
      each.until_s += by_s;
    }
  }
  void merge(const tail_evidence& other) {
    slowest.merge(other.slowest);
    sample.merge(other.sample);
    silences.merge(other.silences);
    namers.insert(namers.end(), other.namers.begin(), other.namers.end());
    is_of_slices = is_of_slices || other.is_of_slices;
  }
  /// Once the findings are made, only a merge has any use for the rest.
  void keep_only_slowest() { *this = {std::move(slowest)}; }
};

/// What sets the slow requests apart. If several mark the same requests, the first in this order is named.
enum class finding_kind : std::uint8_t {
  step,
  path,
  method,
  status,
  header,
  address,
  new_connection,
  size,
  missing_header,
  connection,
  pause,
  generator,
};

inline constexpr std::array<std::string_view, 12> finding_kind_names{
    "step",           "path", "method",         "status",     "header", "address",
    "new_connection", "size", "missing_header", "connection", "pause",  "generator"};

struct tail_finding {
  finding_kind kind = finding_kind::step;
  /// Only a header has one.
  std::string name;
  std::string value;
  /// One plain sentence.
  std::string text;
  /// The share of all requests that count as slow here, and the share of those that it is true of.
  double slowest = 0;
  double share_of_slow = 0;
  /// Pauses and cowrk's own lag have none.
  std::optional<double> share_of_all;
  /// Its requests were all slow at the same time. Only the text keeps this.
  bool may_be_pause = false;

  // Only for pauses.
  std::uint64_t pauses = 0;
  double first_s = 0;
  /// The median.
  double length_s = 0;
  std::optional<double> period_s;
};

}  // namespace cowrk::metrics
