#include "client/surplus_watch.hpp"

#include "client/websocket_connection.hpp"

namespace cowrk::client {
namespace {

struct greeting_counter final : websocket_listener {
  explicit greeting_counter(context& owner)
      : thread(owner), socket(std::make_shared<websocket_connection>(owner)) {}
  greeting_counter(const greeting_counter&) = delete;
  greeting_counter& operator=(const greeting_counter&) = delete;
  ~greeting_counter() { socket->close(); }

  error on_message(const wire::websocket_message& message, time_point /*now*/) override {
    if (!thread.options.messages.skips(message.payload)) ++thread.ledger.counted().totals.unasked_messages;
    return {};
  }
  void on_end(error /*cause*/) override {}

  context& thread;
  std::shared_ptr<websocket_connection> socket;
};

}  // namespace

void surplus_watch::suspect(const websocket_connection& socket) {
  suspect_route_ = socket.way();
  suspect_opening_ = socket.opening();
}

void surplus_watch::start(context& thread) {
  using namespace std::chrono_literals;
  if (!is_needed_) return;
  // An open request's reply, and then a surplus one, each come within about the slowest gap so far.
  const auto patience = [&](duration least) {
    return std::min(2 * thread.options.timeout, std::max(least, 3 * slowest_));
  };
  end_ = thread.loop.now() + patience(has_heard_out_ ? duration(250ms) : long_wait);
  is_probing_ = suspect_opening_ && (has_lost_one_ || !is_past_greetings_) && !thread.options.tries_once();
  if (is_probing_) thread.loop.spawn(probe(thread, patience(250ms)));
}

void surplus_watch::look() {
  for (list_link* each = unread_.next(); each != &unread_; each = each->next())
    static_cast<surplus_source*>(each)->count_surplus();
}

/// A server that greets and never replies leaves no surplus. It shows itself to a client that sends nothing.
task<> surplus_watch::probe(context& thread, duration patience) {
  greeting_counter silent(thread);
  error failure = co_await silent.socket->connect(suspect_route_);
  if (!failure)
    failure = co_await silent.socket->upgrade(*suspect_opening_, thread.loop.now() + thread.options.timeout);
  if (!failure) {
    silent.socket->start(silent);
    end_ = std::max(end_, thread.loop.now() + patience);
    is_probing_ = false;
    // It stays to the end, since a server may tell the other connections of its close.
    co_await thread.loop.sleep_until(never);
  }
  is_probing_ = false;
}

}  // namespace cowrk::client
