#pragma once

#include <deque>
#include <vector>

#include "text/byte_source.hpp"
#include "text/text_pool.hpp"

namespace cowrk::importers {

struct log_options {
  std::string encoding;
  /// The layout of a line, as nginx's log_format has it. Empty to tell the format from the lines.
  std::string layout;
  /// The virtual hosts whose requests are kept; all if it is empty.
  std::vector<std::string> hosts;
};

/// The requests of a log, in the order of their times. It may have millions, so they hold their texts as
/// numbers in a pool.
struct access_log {
  struct request {
    /// Seconds from the first.
    double at = 0;
    text_pool::id method = 0;
    text_pool::id target = 0;
    /// Empty unless the log has several.
    text_pool::id host = 0;
    text_pool::id referer = 0;
    text_pool::id agent = 0;
    /// Its place in the log.
    std::uint32_t place = 0;
    /// A hash of the id that the log gives it, or zero.
    std::uint32_t id = 0;
    std::uint16_t status = 0;
    bool is_for_a_proxy = false;
    bool is_remark = false;
  };

  /// Reads the bytes of a file, which may be packed. Throws a setup_error that names the file and the line.
  access_log(byte_source bytes, const std::string& name, const log_options& options);

  /// How many requests have one of the `urls` there that matches.
  [[nodiscard]] std::size_t count(text_pool::id request::* value,
                                  const std::function<bool(std::string_view)>& matches) const;

  /// Gives `write` a test file, part by part. `url` may be empty.
  void write_test_file(const std::string& url, const std::function<void(std::string_view)>& write) const;

  std::deque<request> requests;
  /// The targets and the referers.
  text_pool urls = text_pool::of_mostly_distinct();
  text_pool texts;
  /// What was left out, or may surprise.
  std::vector<std::string> notes;
};

}  // namespace cowrk::importers
