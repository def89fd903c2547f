#pragma once

#include "importers/logs/line_reader.hpp"
#include "importers/logs/records.hpp"

namespace cowrk::importers::logs {

/// Counts what becomes of each line, and refuses a log that would be read only in part, or wrongly.
class line_census {
 public:
  line_census(std::string name, bool has_own_layout)
      : name_(std::move(name)), has_own_layout_(has_own_layout) {}

  /// Throws a setup_error as soon as the log is known to be of no use.
  void add(const record& line, line_kind kind, const line_reader& reader);
  /// Counts requests for whole URLs as none after all, if they are too few to be the log's habit.
  bool drop_requests_for_a_proxy();
  /// Throws a setup_error, or gives the notes on what was left out.
  [[nodiscard]] std::vector<std::string> conclude() const;

 private:
  struct tally {
    std::size_t count = 0;
    std::size_t first_line = 0;

    void add(std::size_t line) { first_line = count++ == 0 ? line : first_line; }
  };

  /// The lines that have something like a host's name in a field that is not the host's.
  struct stray_names {
    tally lines;
    std::string first;
    /// The first that differs from it, and its line.
    std::string second;
    std::size_t second_line = 0;

    void add(std::size_t line, std::string_view name);
  };

  void add_request(std::size_t line, const logged_request& request);
  void add_unknown(const record& line, const line_reader& reader);
  [[nodiscard]] std::string_view advice() const;
  [[noreturn]] void refuse_all() const;

  std::string name_;
  bool has_own_layout_;
  std::size_t lines_ = 0;
  tally requests_;
  tally for_a_proxy_;
  tally misplaced_;
  tally odd_bytes_;
  tally loose_parameters_;
  tally no_requests_;
  tally messages_;
  tally unknown_;
  /// Those of the unknown lines that seem to be whole requests, and those of them since the last known one.
  tally unread_;
  tally unread_at_end_;
  std::string_view first_lack_;
  std::string_view first_unread_lack_;
  std::string_view format_;
  stray_names other_names_;
  stray_names agent_names_;
  std::string upstream_;
  bool hides_hosts_ = false;
};

}  // namespace cowrk::importers::logs
