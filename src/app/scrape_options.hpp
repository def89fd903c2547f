#pragma once

#include <vector>

#include "net/url.hpp"

namespace cowrk::app {

/// A metric of --scrape-metric.
struct metric_choice {
  std::string name;
  /// `code="200",method="GET"`. Empty for every series of the metric.
  std::string labels;
};

struct scrape_options {
  struct source {
    net::url url;
    /// Without secrets.
    std::string shown_url;
  };

  std::vector<source> sources;
  /// Empty for all that a short page has.
  std::vector<metric_choice> metrics;
};

}  // namespace cowrk::app
