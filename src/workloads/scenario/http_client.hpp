#pragma once

#include <cowrk/http.hpp>

#include "client/cookie_jar.hpp"
#include "client/other_origins.hpp"
#include "client/redirect_follower.hpp"
#include "wire/content_decoder.hpp"
#include "wire/response_buffer.hpp"

namespace cowrk::client {
class websocket_connection;
}

namespace cowrk::detail {

struct user_state;

/// Gets the parts of a response that is a stream. It is called from inside a parser.
class stream_tap {
 public:
  virtual void on_open(http::response head) = 0;
  virtual error on_event(const wire::event& latest) = 0;
  virtual void on_grpc_status(grpc_status status, std::string_view detail) = 0;

 protected:
  ~stream_tap() = default;
};

/// Has the last word on a response that has met its expectations, before it is counted. It is called from
/// inside a parser.
class response_judge {
 public:
  /// Of a stream it gets only the status, when that ends or is left. An error makes the response wrong.
  virtual error judge(const client::evidence& response) = 0;
  virtual void prefetch() const noexcept = 0;
  /// The secrets that its user holds, and those in that response.
  virtual std::vector<std::string> secrets_in(const client::evidence& response) = 0;

 protected:
  ~response_judge() = default;
};

/// What a flow says of a request, beyond what a scenario can.
struct send_terms {
  /// In place of the run's.
  const wire::expectations* expected = nullptr;
  /// In place of the request's own, so that many requests can share it.
  const std::string* body = nullptr;
  response_judge* judge = nullptr;
  /// A server has given its URL, so the run's credentials go no further than on a redirect.
  bool is_led = false;
  /// If not, the body is only counted, and may have any size.
  bool keeps_body = true;
  /// The headers that hold a captured secret, whatever their names.
  const std::vector<std::string>* secret_headers = nullptr;
};

/// The parts of a request that are written anew, in the memory that they have.
struct request_parts {
  std::string& target;
  wire::field_list& headers;
  std::optional<std::string>& body;
};

/// Sends a user's requests, one at a time.
class http_client final : private client::response_sinks,
                          private wire::response_buffer,
                          private client::redirect_follower {
 public:
  http_client(user_state& user, client::connection& connection);

  /// For the requests from now on.
  send_terms terms;

  task<http::response> send(metrics::step_index step, const http::request& request);
  /// Whether `send` has done with that request by the time that it first waits.
  [[nodiscard]] bool copies(const http::request& request) const noexcept;

  /// Sends the request that opens a WebSocket, on that connection.
  task<error> upgrade(metrics::step_index step, const http::request& request,
                      client::websocket_connection& socket);
  /// For the requests from now on.
  void read_as(const client::reply_format& format, stream_tap& tap) {
    tracker_.set_format(format);
    tap_ = &tap;
  }

  /// The text that the next request's body was made from.
  void note_source(std::string text) {
    tracker_.also_sent = std::make_shared<const std::string>(std::move(text));
  }

  [[nodiscard]] client::request_tracker& tracker() noexcept { return tracker_; }
  /// Keeps its memory for the thread's next response.
  void recycle(http::response used) noexcept;
  /// Gives back the memory of the last request, before a pause.
  void rest() noexcept { std::string().swap(batch_.text.own); }

  [[nodiscard]] static request_parts parts_of(http::request& request) noexcept {
    return {request.target_, request.headers_, request.body_};
  }
  [[nodiscard]] static std::string_view target_of(const http::request& request) noexcept {
    return request.target_;
  }
  [[nodiscard]] static std::string_view head_of(const http::response& response) noexcept {
    return response.head_;
  }
  /// Takes off the headers that must not go where a server has led.
  static void drop_credentials(http::request& request, const std::vector<std::string>* secret_headers);
  /// Where the response that is being judged comes from.
  [[nodiscard]] net::url address() const;
  [[nodiscard]] static http::response response_with(std::string body);
  /// For a request that -n has left no room for.
  [[nodiscard]] http::response unsent_response() const;
  [[nodiscard]] static bool has_field(const http::request& request, std::string_view name) {
    return wire::find_field(request.headers_, name) != nullptr;
  }
  /// Empty for the run's own server.
  [[nodiscard]] static std::string origin_of(const http::request& request, const net::url& home);

 private:
  /// Where a request goes, and whether the -H headers that carry credentials may go along.
  struct destination {
    const net::url* server;
    std::string_view target;
    bool is_home;
    /// What the Host header says, without the port.
    std::string host;
    /// A redirect has taken the body away, so no header may describe one.
    bool has_lost_body = false;
    /// A redirect has led away from the origin that the scenario named.
    bool has_strayed = false;
  };

  /// `elsewhere` holds the URL if it is not the run's.
  [[nodiscard]] destination locate(const http::request& request, std::unique_ptr<net::url>& elsewhere,
                                   bool is_websocket) const;
  /// Opens the tracker on the request, as an arrival.
  void begin(metrics::step_index step, const http::request& request, destination& to);
  /// Gives the tracker's request up, since there is no route to its server.
  io::waiter give_up(error cause);
  /// Sends the tracker's request to a server that is not the run's, or gives it up.
  task<> exchange_elsewhere(client::visit_reason reason);
  task<error> open_socket(client::websocket_connection& socket, const std::shared_ptr<client::route>& to);
  client::channel& home_channel();
  [[nodiscard]] client::cookie_site site_of(const destination& place) const;
  void store_cookies(std::string_view fields, const destination& from);
  [[nodiscard]] bool is_grpc() const { return tracker_.replies() == client::reply_kind::grpc; }
  [[nodiscard]] std::string_view host_for(const http::request& request, const destination& to) const;
  [[nodiscard]] unsigned redirects_of(const http::request& request) const noexcept;
  void apply_settings(const http::request& request);
  /// For a request that is cancelled.
  task<> recover();
  void write_request(wire::request_batch& batch, metrics::step_index step, const http::request& request,
                     const destination& to);
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  std::vector<std::string> secrets_in(const client::evidence& seen) override;
  /// For --debug, before any of that response is printed.
  void learn_secrets(const client::evidence& response) const;
  void prefetch() const noexcept override;
  bool on_head(unsigned code, std::string_view text) override;
  bool decode_body(std::size_t& allowance) override;
  error on_body_end() override;
  void on_end() override;
  bool on_stream_start() override;
  error on_event(const wire::event& latest) override {
    learn_secrets({.body = latest.data});
    return tap_->on_event(latest);
  }
  void on_grpc_status(grpc_status code, std::string_view detail) override {
    if (tap_ != nullptr) tap_->on_grpc_status(code, detail);
  }
  /// Takes in what one request of the arrival got.
  void absorb();

  [[nodiscard]] net::url address_of(const client::request_tracker& tracker) const override;
  const wire::request_batch& write_hop(const client::request_tracker& tracker, const hop& next) override;
  task<> send_hop(client::request_tracker& tracker, const hop& next) override;

  /// The request that the latest redirect has led to.
  struct detour {
    http::request request;
    net::url place;
    destination to;
    std::unique_ptr<net::url> elsewhere;
    wire::request_batch batch;
  };

  user_state& user_;
  client::connection& connection_;
  wire::request_batch batch_;
  std::vector<std::size_t> transactions_;
  std::unique_ptr<detour> detour_;
  client::request_tracker tracker_;
  // Of the request that is out.
  const http::request* request_ = nullptr;
  const destination* destination_ = nullptr;
  client::channel* channel_ = nullptr;
  /// Keeps that channel open, if it leads to another server than the run's.
  client::other_origins::visit visit_;
  http::response* reply_ = nullptr;
  /// Whether `body` has been through its content codings, and what went wrong then.
  std::optional<error> decoding_;
  /// Set while it is going through them.
  std::unique_ptr<wire::whole_decoder> decoder_;
  stream_tap* tap_ = nullptr;
};

}  // namespace cowrk::detail
