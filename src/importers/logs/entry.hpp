#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// What the readers of all log formats share.
namespace cowrk::importers::logs {

enum class field : std::uint8_t {
  ignored,
  time,
  /// Of a log that has the day apart from the time.
  date,
  /// The whole request line.
  request,
  method,
  /// A path with its query, or a whole URL.
  target,
  /// The same, but the query may have a field of its own.
  path,
  /// What Express had before a router took its own part off the path.
  original_path,
  query,
  /// It counts only if it is a question mark and a query, alone or behind the path.
  possible_query,
  /// Those of the path, the query and the body together, as Rails logs them.
  parameters,
  host,
  /// A key named just "host", which some log shippers give to the client's address.
  host_or_client,
  /// The virtual server that answered.
  server,
  /// The headers that HAProxy was told to log, without their names.
  captured,
  status,
  referer,
  agent,
  /// The service behind a proxy that got the request.
  upstream,
  /// Which part of Caddy wrote the line.
  logger,
  level,
  /// A line of another log, inside a line of JSON.
  wrapped,
  /// The words of a logger's message.
  message,
  request_id,
  /// Only CloudFront has it, and its values have escapes of their own.
  edge,
  /// Set if a cache made the request, and no client did.
  parent_request,
  /// Whether a client made it, or else who did.
  from_client,
  /// Ignored too, but a pattern matches only if it has the right look.
  number,
  word,
};

/// Where a named value belongs. Of several values for one field, that with the lowest rank counts.
struct column {
  field holds = field::ignored;
  std::uint8_t rank = 0;
};

/// A name without its case and its punctuation, so that User-Agent and user_agent are the same.
std::string bare_name(std::string_view name);
/// For the bare name of a key in JSON, a column of the W3C's format or a variable of nginx.
column column_named(std::string_view bare);
/// Whether an object of that name may have members that are known.
bool starts_known_name(std::string_view bare);

/// The values of one line, without the log's escapes.
class entry {
 public:
  entry() { clear(); }

  void clear() { ranks_.fill(unset); }
  /// An empty value and "-" stand for none.
  void set(column where, std::string_view value) {
    const auto index = static_cast<std::size_t>(where.holds);
    if (where.holds == field::ignored || value.empty() || value == "-" || where.rank > ranks_[index]) return;
    ranks_[index] = where.rank;
    values_[index] = value;
  }
  void set(field which, std::string_view value) { set(column{which}, value); }

  [[nodiscard]] bool has(field which) const { return ranks_[static_cast<std::size_t>(which)] != unset; }
  [[nodiscard]] std::string_view operator[](field which) const {
    return has(which) ? std::string_view(values_[static_cast<std::size_t>(which)]) : std::string_view();
  }

 private:
  static constexpr std::size_t field_count = static_cast<std::size_t>(field::word) + 1;
  static constexpr std::uint8_t unset = UINT8_MAX;

  std::array<std::string, field_count> values_;
  std::array<std::uint8_t, field_count> ranks_{};
};

/// An IP address, perhaps with a port, or a list of them.
bool is_address(std::string_view text);
/// What a Host header may hold.
bool is_authority(std::string_view text);
/// In lower case, and without the port of HTTP or HTTPS.
std::string plain_host(std::string_view authority);
/// Such as shop.example, perhaps with a port. A single word is none.
bool is_domain(std::string_view text);
/// A name that a server has for many hosts, such as *.shop.example.
bool is_wildcard(std::string_view text);
/// Such as curl/8.0.
bool starts_with_product(std::string_view value);
/// In capitals, if it is one of the usual methods in any case. Otherwise empty.
std::string_view usual_method(std::string_view word);
/// Digits, and the signs that logs put between them or in their place.
bool is_numeric(std::string_view text);

}  // namespace cowrk::importers::logs
