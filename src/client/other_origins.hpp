#pragma once

#include "client/channel.hpp"

namespace cowrk::client {

/// Why a request goes to an origin that the plan does not know.
enum class visit_reason : std::uint8_t { redirect, named_by_scenario };

/// One connection's channels to such origins. A server can name any number of them, so only the latest are
/// kept. A channel that is in use is never closed.
class other_origins : public std::enable_shared_from_this<other_origins> {
  struct entry;

 public:
  static constexpr std::size_t most_from_redirects = 16;
  static constexpr std::size_t most_named = 100;
  /// Only for those that a scenario has not named, since its pauses are part of the load that it describes.
  static constexpr duration longest_idle = std::chrono::seconds(5);

  /// The use of one of those channels.
  class visit {
   public:
    visit() = default;
    explicit visit(std::shared_ptr<entry> used) noexcept : used_(std::move(used)) {}
    visit(visit&& other) noexcept = default;
    visit& operator=(visit&& other) noexcept {
      const visit ended(std::exchange(used_, std::move(other.used_)));
      return *this;
    }
    ~visit() {
      if (used_) used_->used_at = used_->loop.woke_at();
    }

    [[nodiscard]] channel& carrier() const noexcept { return *used_->carrier; }
    [[nodiscard]] const net::url& url() const noexcept { return used_->to->url; }

   private:
    std::shared_ptr<entry> used_;
  };

  other_origins(context& thread, route_table& routes) : thread_(thread), routes_(routes) {}

  /// With `needs_streams`, it speaks HTTP/2 even if the run speaks HTTP/1.1.
  task<result<visit>> go_to(const net::url& url, visit_reason reason, bool needs_streams = false);

 private:
  struct entry {
    io::executor& loop;
    std::string origin;
    bool needs_streams;
    visit_reason reason;
    std::shared_ptr<route> to;
    std::unique_ptr<channel> carrier;
    time_point used_at;
  };
  using entries = std::vector<std::shared_ptr<entry>>;

  [[nodiscard]] std::shared_ptr<entry> find(const std::string& origin, bool needs_streams) const;
  /// Of those that are not in use, the one that has waited longest. `end()` if there is none.
  entries::iterator longest_unused(visit_reason reason);
  void make_room(visit_reason reason);
  void close(entries::iterator unused);
  /// Returns when to look again.
  time_point close_idle();
  static task<> watch_for_idle(std::weak_ptr<other_origins> owner, io::executor& loop);
  static task<> shut_down(std::shared_ptr<entry> unused);

  context& thread_;
  route_table& routes_;
  entries entries_;
  bool is_watching_ = false;
};

}  // namespace cowrk::client
