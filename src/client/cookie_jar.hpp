#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/options.hpp"
#include "core/prefetch.hpp"

namespace cowrk::client {

/// Where a request goes, as far as cookies care.
struct cookie_site {
  std::string_view host;
  /// Without the query.
  std::string_view path;
  /// Whether nobody on the way can read it.
  bool secure = false;
};

/// As in browsers, loopback counts as secure. `host` is the name that the request gives to `server`.
cookie_site site_of(const network_options& network, const net::url& server, std::string_view host,
                    std::string_view target);

/// The value of a Cookie header, without the cookies of that name.
std::string without_cookie(std::string_view header, std::string_view name);

/// One user's cookies, by RFC 6265. Times are seconds since the Unix epoch.
class cookie_jar {
 public:
  static constexpr std::size_t max_cookies = 180;
  static constexpr std::size_t max_cookie_size = 8192;

  /// Takes the value of one Set-Cookie header. A cookie that the RFC says to ignore is ignored.
  void store(std::string_view set_cookie, const cookie_site& from, std::int64_t now);
  /// Does here what has turned `before` into `after`. Its own values of the cookies that have not changed
  /// there stay.
  void take_changes(const cookie_jar& before, const cookie_jar& after);
  /// The value for a Cookie header; empty if no cookie applies.
  [[nodiscard]] std::string header_for(const cookie_site& to, std::int64_t now) const;
  /// The same, into an empty `header`.
  void append_header(std::string& header, const cookie_site& to, std::int64_t now) const;
  [[nodiscard]] std::string value_of(std::string_view name, std::int64_t now) const;

  [[nodiscard]] bool empty() const noexcept { return cookies_.empty(); }
  [[gnu::always_inline]] void prefetch() const noexcept { prefetch_whole(cookies_.data()); }
  void clear() noexcept { cookies_.clear(); }

 private:
  struct cookie {
    std::string name;
    std::string value;
    std::string domain;
    std::string path;
    std::int64_t expires = INT64_MAX;
    bool host_only = true;
    bool secure = false;
  };

  static void read_attributes(std::string_view attributes, std::int64_t now, cookie& into);
  /// The one of the same name and place, or null.
  [[nodiscard]] const cookie* find(const cookie& like) const;
  void put(const cookie& fresh);

  /// Longest path first, and then oldest first: the order in which they are sent.
  std::vector<cookie> cookies_;
};

/// The lenient date parser of RFC 6265, section 5.1.1.
std::optional<std::int64_t> parse_cookie_date(std::string_view text);

}  // namespace cowrk::client
