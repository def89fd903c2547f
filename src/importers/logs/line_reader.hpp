#pragma once

#include "importers/logs/named_formats.hpp"
#include "importers/logs/pattern.hpp"

namespace cowrk::importers::logs {

enum class line_kind : std::uint8_t {
  request,
  /// It has the log's format, but holds no request for a path: a scanner's bytes, a tunnel, a WebSocket.
  no_request,
  /// A comment, or the names of the columns.
  heading,
  /// What a server says between its requests.
  message,
  /// It is in no known format.
  unknown,
};

/// One line's request. Its text lasts until the next line is read.
struct logged_request {
  /// The name of its format.
  std::string_view format;
  /// Unix seconds.
  double time = 0;
  std::string_view method;
  /// A path with its query, escaped for a request line.
  std::string target;
  /// As `plain_host` gives it. Empty if the log has none.
  std::string host;
  std::string_view referer;
  std::string_view agent;
  std::string_view upstream;
  /// A field of no known meaning that looks like a host's name.
  std::string_view other_name;
  /// Only of a line that is a logger's message.
  std::string_view id;
  std::uint16_t status = 0;
  /// Whether it had a whole URL, in a format that usually has paths.
  bool is_for_a_proxy = false;
  /// Whether a value looked like another field's, and was left out.
  bool has_misplaced_value = false;
  /// Whether a header had bytes that a test file cannot hold, and was left out.
  bool has_odd_bytes = false;
  bool is_agent_a_domain = false;
  /// Whether the line has parameters that are not known to be the query's, and no query.
  bool has_loose_parameters = false;
  /// Whether it is a message without a status. A logger adds the request to each one that it writes
  /// meanwhile.
  bool is_remark = false;
};

/// Tells the format of each line, and reads it.
class line_reader {
 public:
  /// With a layout in nginx's notation, that is the only format. Throws a setup_error if it is a bad one.
  explicit line_reader(std::string_view layout);

  line_kind read(std::string_view line);

  [[nodiscard]] const logged_request& request() const { return request_; }
  /// For an unknown line: what it lacks, if that is known.
  [[nodiscard]] std::string_view lack() const { return lack_; }
  /// For an unknown line: whether it surely is a request.
  [[nodiscard]] bool is_half_read() const { return is_half_read_; }

 private:
  /// So many may be around one line.
  static constexpr std::size_t most_wrappers = 3;

  struct format {
    std::string_view name;
    /// Whether only its place tells what a value is.
    bool is_by_place = false;
    bool has_whole_urls = false;
  };

  line_kind read_within(std::string_view line, std::size_t wrappers);
  line_kind read_text(std::string_view line);
  line_kind read_json(std::size_t wrappers);
  line_kind take_request(const format& from);
  line_kind half_read(std::string_view lack);
  /// Gives the target, and its query if the log has that apart.
  std::pair<std::string_view, std::string_view> take_method();
  line_kind take_target(const format& from);
  void take_host(std::string_view host);
  void take_headers(const format& from);

  std::vector<std::pair<format, pattern>> patterns_;
  bool has_own_layout_;
  json_format json_;
  w3c_format w3c_;
  std::array<std::string, most_wrappers> wrapped_lines_;
  entry entry_;
  logged_request request_;
  std::string_view lack_;
  bool is_half_read_ = false;
};

}  // namespace cowrk::importers::logs
