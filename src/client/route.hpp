#pragma once

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "client/name_watch.hpp"
#include "client/options.hpp"
#include "io/executor.hpp"

namespace cowrk::client {

/// How to reach one origin. Each thread has its own copy.
struct route {
  /// What a thread has learnt about a server whose responses do not announce a close.
  enum class reuse : std::uint8_t { unknown, may_close_after_each, works };

  net::url url;
  std::vector<net::address> addresses;
  /// With a proxy: the CONNECT request that opens a tunnel.
  std::string tunnel_request;
  /// Whether requests go to a proxy in absolute form.
  bool forwarded = false;
  /// The Proxy-Authorization line, with its line break, if any.
  std::string proxy_field;
  /// Null if the first hop has no name.
  std::shared_ptr<name_watch> name;
  /// Whether the addresses change with those of the name. Those that a script has chosen do not.
  bool follows_name = true;
  bool has_followed_name = false;

  reuse reused_connections = reuse::unknown;
  /// Unanswered closes that were put down to such a server. They are errors if it turns out not to be one.
  std::vector<error> excused_closes;
  bool spoke_http2 = false;
  /// Bytes have followed a body that was dropped unread, so bodies are now copied, to see what those are.
  bool has_sent_surplus = false;
  /// In a run with a tested server: the host and port that it leads to, unless those are that server's.
  std::string elsewhere;
  /// When the latest response came.
  time_point answered_at;
  std::uint64_t connects = 0;
  /// A connection that was made in an earlier generation takes no more requests.
  std::uint32_t generation = 0;
  /// For a route that a script may move: the addresses of the tested server, if there is one.
  std::vector<net::address> of_tested;

  /// Open connections move there before their next request.
  void move_to(const net::address& remote) {
    follows_name = false;
    if (!of_tested.empty()) elsewhere = std::ranges::count(of_tested, remote) > 0 ? "" : remote.text();
    if (addresses.size() == 1 && addresses.front() == remote) return;
    addresses = {remote};
    reused_connections = reuse::unknown;
    ++generation;
  }
};

/// For one of the plan's routes. They outlive their users, so the pointer owns nothing.
inline std::shared_ptr<route> borrowed(route& planned) { return {std::shared_ptr<route>(), &planned}; }

/// The server to open sockets to for `url`: its own, the proxy, or the one of --connect-to.
net::host_port first_hop(const options& run, const net::url& url);

/// Resolves `url`, without connecting.
route resolve_route(const options& run, const net::url& url);

/// The same, for addresses that are already known.
route route_through(const options& run, const net::url& url, std::vector<net::address> addresses);

/// Connects once and hangs up. Returns 0 or an errno value.
int try_address(const options& run, const net::url& url, const net::address& remote);

[[noreturn]] void fail_to_connect(const options& run, const net::url& url, std::string_view reason);

/// Tries the addresses, and keeps the first that connects, or with --all-addresses each one that does.
/// Throws a setup_error if none does.
void keep_reachable(const options& run, route& to);

/// The `nth` local address that suits `remote`, in rotation; none without --bind.
io::address_view local_address_for(const network_options& network, const net::address& remote,
                                   std::uint64_t nth);

/// One thread's routes. Those of the plan keep their indexes and their places in memory.
class route_table {
 public:
  route_table(const options& run, const std::vector<route>& known)
      : options_(run), routes_(known.begin(), known.end()) {}

  route& operator[](std::size_t index) { return routes_[index]; }
  [[nodiscard]] std::size_t size() const noexcept { return routes_.size(); }
  [[nodiscard]] bool needs_tls() const;
  /// Readies the executor for every address.
  void prepare(io::executor& loop) const;
  /// The route to `url`'s origin. A new name is resolved on another thread, for up to the timeout.
  task<result<std::shared_ptr<route>>> find(io::executor& loop, const net::url& url);
  /// Keeps the addresses of the routes in use up to date, and never waits. Call it several times a second.
  /// The first change of each of the plan's routes adds a warning.
  void follow_names(time_point now, std::vector<std::string>& warnings);

  /// Of the origins that are not the plan's, it remembers this many: those that were last asked for.
  static constexpr std::size_t most_remembered = 1024;

 private:
  struct lookup {
    /// Without an address, it has failed.
    std::shared_future<route> outcome;
    time_point started;
    /// Null until it has succeeded.
    std::shared_ptr<route> found;
    time_point asked_at;
  };

  lookup& remembered(const std::string& origin, time_point now);

  const options& options_;
  std::deque<route> routes_;
  std::map<std::string, lookup> lookups_;
  /// As `follow_names` last counted them.
  unsigned open_lookups_ = 0;
};

}  // namespace cowrk::client
