#pragma once

#include <map>

#include "app/scrape_options.hpp"
#include "metrics/scraped_series.hpp"

namespace cowrk::app {

/// Turns the pages that one URL gives over a run into series.
class scrape_log {
 public:
  static constexpr std::size_t most_series = 64;
  static constexpr std::size_t most_points = 2048;

  explicit scrape_log(std::vector<metric_choice> chosen)
      : chosen_(std::move(chosen)), was_seen_(chosen_.size()) {}

  /// Throws a setup_error unless it is a page of metrics, with few enough of the chosen series.
  void check(std::string_view page) const;
  /// `t_s` is from the start of the run. Throws a setup_error if it is no page of metrics.
  void add(double t_s, std::string_view page);

  /// No point lies after `end_s`.
  [[nodiscard]] std::vector<metrics::scraped_series> series(const std::string& url, double end_s) const;
  /// The chosen metrics that no page has had.
  [[nodiscard]] std::vector<metric_choice> unseen() const;
  [[nodiscard]] bool has_left_some_out() const noexcept { return has_left_some_out_; }

 private:
  using reading = metrics::scraped_series::reading;

  /// For a mean, `amount` is the sum.
  struct values {
    double t_s = 0;
    double amount = 0;
    double count = 0;
  };

  struct history {
    reading is = reading::value;
    /// As the latest page had them.
    values stated;
    /// Over all pages. Counters go on from where they were when the server restarted.
    values total;
    std::uint64_t readings = 0;
    /// When there are too many, only every second one is kept, and then every fourth.
    std::uint64_t stride = 1;
    std::vector<values> kept;

    void add(const values& now);
  };

  /// By metric and labels.
  using series_key = std::pair<std::string, std::string>;
  using page_values = std::map<series_key, std::pair<reading, values>>;

  page_values read(std::string_view page, std::vector<bool>& was_seen, bool& has_more) const;

  std::vector<metric_choice> chosen_;
  std::vector<bool> was_seen_;
  std::map<series_key, history> histories_;
  bool has_left_some_out_ = false;
};

}  // namespace cowrk::app
