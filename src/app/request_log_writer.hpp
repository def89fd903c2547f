#pragma once

#include <map>
#include <thread>

#include "client/request_log.hpp"
#include "system/files.hpp"

namespace cowrk::app {

/// Writes one run's --log-requests lines, from a thread of its own.
class request_log_writer {
 public:
  /// `run` names it, if it is one of several.
  request_log_writer(output_file& file, const std::string& run);

  client::request_log queue;

  /// `started_at` is when the counted time begins, in Unix seconds.
  void start(double started_at);
  /// Writes the rest. Returns what went wrong with the file, if anything did.
  std::string finish();

 private:
  void write_queued();
  void append_lines(const client::log_block& block, std::string& lines);
  const std::string& masked_step(std::string_view name);

  output_file& file_;
  std::string run_member_;
  double started_at_ = 0;
  std::map<std::string, std::string, std::less<>> masked_steps_;
  std::string last_target_;
  std::string masked_target_;
  std::string failure_;
  std::jthread thread_;
};

}  // namespace cowrk::app
