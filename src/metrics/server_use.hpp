#pragma once

#include <algorithm>
#include <cstdint>

namespace cowrk::metrics {

/// What the server under test used in a stretch of the run, over all its threads and children.
struct server_use {
  /// Zero if it is not known.
  double cpu_time_s = 0;
  std::uint64_t context_switches = 0;
  std::uint64_t peak_memory_bytes = 0;

  // `relate_to` sets these.
  double cpu_per_request_us = 0;
  /// The share of a core.
  double cpu = 0;
  /// False for a watched process that does not listen on the URL's port. It may stand behind a proxy, but if
  /// several servers answer, nothing says which responses are its own. It is never written.
  bool serves_url = true;

  [[nodiscard]] bool is_measured() const { return peak_memory_bytes > 0; }

  void merge(const server_use& other) {
    serves_url = serves_url && other.serves_url;
    cpu_time_s += other.cpu_time_s;
    context_switches += other.context_switches;
    peak_memory_bytes = std::max(peak_memory_bytes, other.peak_memory_bytes);
  }

  /// Of the `responses`, those that came from `elsewhere` have cost this server nothing. In doubt, it
  /// raises that number.
  void relate_to(std::uint64_t responses, std::uint64_t& elsewhere, double length_s) {
    if (elsewhere > 0 && !serves_url) elsewhere = responses;
    cpu_per_request_us =
        responses > elsewhere ? 1e6 * cpu_time_s / static_cast<double>(responses - elsewhere) : 0;
    cpu = length_s > 0 ? cpu_time_s / length_s : 0;
  }
};

}  // namespace cowrk::metrics
