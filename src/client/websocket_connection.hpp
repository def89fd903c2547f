#pragma once

#include "client/dial.hpp"
#include "wire/request_batch.hpp"
#include "wire/websocket/frames.hpp"
#include "wire/websocket/masks.hpp"
#include "wire/websocket/upgrade.hpp"

namespace cowrk::client {

class websocket_listener {
 public:
  /// Some bytes have come, of any frame.
  virtual void on_input(time_point /*now*/) {}
  /// Their whole messages have been given, unless `on_end` has come first.
  virtual void on_input_end() {}
  /// A message begins or ceases to wait for its turn to be inflated.
  virtual void on_decoding(bool /*is_behind*/) {}
  /// An error closes the connection, and comes back in `on_end`.
  virtual error on_message(const wire::websocket_message& message, time_point now) = 0;
  /// Not called after the owner's own `close`.
  virtual void on_end(error cause) = 0;

 protected:
  ~websocket_listener() = default;
};

/// One WebSocket, used once. A coroutine of its own reads all the time, so pings are answered while its owner
/// is idle. That coroutine shares it, so the owner may close it and let go at any time.
class websocket_connection final : public std::enable_shared_from_this<websocket_connection>,
                                   private decoding_job {
 public:
  /// The right to send, in the steps of `flush`. Take it only if `is_free_to_send`.
  class turn {
   public:
    explicit turn(websocket_connection& self) : self_(self) { self.is_flushing_ = true; }
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn() {
      self_.is_flushing_ = false;
      self_.flushed_.notify_all();
    }

    void stage();
    io::count_awaitable send_some(time_point deadline) { return self_.stream_.send_some(deadline); }
    void advance(const result<std::size_t>& sent);

   private:
    websocket_connection& self_;
  };

  explicit websocket_connection(context& thread);
  websocket_connection(const websocket_connection&) = delete;
  websocket_connection& operator=(const websocket_connection&) = delete;
  ~websocket_connection() { close(); }

  /// Up to the end of the TLS handshake.
  task<error> connect(std::shared_ptr<route> to) {
    way_ = std::move(to);
    return dial(thread_, *way_, stream_, mark_, purpose::websocket);
  }
  /// `opening` is the head of a GET request. A failure closes the connection.
  task<error> upgrade(std::string opening, time_point deadline);
  /// After that: starts to read. The listener may be called before this returns.
  void start(websocket_listener& listener);

  [[nodiscard]] bool is_open() const noexcept { return stream_.is_open(); }
  /// Before the upgrade: whether the server has given up waiting for it.
  [[nodiscard]] bool was_dropped() { return stream_.ended() || stream_.socket().hung_up(); }
  /// Of the answer to the upgrade; zero if none came. The head is dropped by `start`.
  [[nodiscard]] unsigned status() const noexcept { return status_; }
  [[nodiscard]] const std::string& head() const noexcept { return head_; }
  [[nodiscard]] const std::string& subprotocol() const noexcept { return subprotocol_; }

  [[nodiscard]] const std::shared_ptr<route>& way() const noexcept { return way_; }
  /// For a request that goes out now. Only the first finds the connection new.
  connection_mark take_mark() noexcept {
    connection_mark taken = mark_;
    mark_.is_new = false;
    return taken;
  }
  /// The request that opened it.
  [[nodiscard]] const std::shared_ptr<const std::string>& opening() const noexcept { return opening_; }

  void queue(wire::opcode kind, std::string_view payload);
  /// Queues the payloads of the batch's requests from `first` up to `last`, each as a message.
  void queue(wire::opcode kind, const wire::request_batch& batch, std::size_t first, std::size_t last);
  [[nodiscard]] bool has_unsent() const noexcept { return stream_.has_unsent() || !queued_.empty(); }
  [[nodiscard]] bool is_free_to_send() const noexcept { return is_open() && !is_flushing_; }
  /// Sends what is queued. After a timeout it may be called again.
  task<error> flush(time_point deadline);
  /// Says so to the server, if that needs no waiting.
  void close(std::uint16_t code = wire::normal_closure);

 private:
  task<error> read_answer(time_point deadline);
  static task<> read_frames(std::shared_ptr<websocket_connection> self);
  static task<> send_pongs(std::shared_ptr<websocket_connection> self);
  void note_part_of_message(time_point now);
  void absorb(std::string_view input, time_point now);
  progress decode_more() override;
  void answer_ping(std::string_view payload);
  void end(error cause, std::uint16_t code);

  context& thread_;
  net::stream stream_;
  connection_mark mark_;
  wire::websocket_reader reader_;
  /// What came behind a message that is still being inflated. No more is read meanwhile.
  wire::held_input held_;
  /// When the first bytes came of a message that is not yet whole.
  time_point unfinished_since_ = never;
  io::condition caught_up_;
  websocket_listener* listener_ = nullptr;
  std::unique_ptr<wire::message_deflater> deflater_;
  wire::mask_supply& masks_;
  std::string queued_;
  std::string sending_;
  io::condition flushed_;
  bool is_flushing_ = false;
  bool is_upgraded_ = false;
  bool has_pong_task_ = false;
  /// Pongs alone bring no request nearer to its end.
  bool has_queued_message_ = false;
  bool is_sending_message_ = false;
  bool has_heard_since_sending_ = false;
  unsigned queued_pongs_ = 0;
  unsigned status_ = 0;
  std::shared_ptr<route> way_;
  std::shared_ptr<const std::string> opening_;
  std::string head_;
  /// What came right behind the head.
  std::string early_input_;
  std::string subprotocol_;
};

/// Whether the server ended the connection in order, and with nothing wrong.
bool is_normal_closure(error cause);

}  // namespace cowrk::client
