#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "wire/field_view.hpp"

// The module "quic": QUIC, its TLS and HTTP/3's framing, without I/O. Problems come out of it as words.
namespace cowrk::wire {

/// Called from inside the connection, so these must not throw or call back into it.
class quic_listener {
 public:
  /// `head` is the stream's own, for the listener to collect its fields in.
  virtual void on_field(std::int64_t stream, std::string& head, field_view field) = 0;
  virtual void on_end_of_fields(std::int64_t stream, const std::string& head) = 0;
  virtual void on_data(std::int64_t stream, std::string_view bytes) = 0;
  virtual void on_end(std::int64_t stream) = 0;
  /// The server has reset the stream, or it has closed. If it `was_rejected`, the server did not act on it.
  virtual void on_close(std::int64_t stream, std::string_view code, bool was_rejected) = 0;
  /// The server will not act on the streams from that one on.
  virtual void on_goaway(std::int64_t first_refused) = 0;
  /// No stream so far has reached the server's application, and their numbers will be used again.
  virtual void on_early_data_rejected() = 0;
  /// Gives the next part of a request's body. Returns true if that is the last.
  virtual bool read_body(std::int64_t stream, std::string& into) = 0;

 protected:
  ~quic_listener() = default;
};

/// What one connection leaves for the next to the same server.
struct quic_resumption {
  std::string ticket;
  std::string transport_parameters;
};

struct quic_status {
  bool is_established = false;
  /// Streams may be opened: it is established, or sends early data.
  bool is_ready = false;
  bool is_resumed = false;
  bool sent_early_data = false;
  bool early_data_accepted = false;
  bool was_asked_to_retry = false;
  /// The highest request stream that has been put into a packet.
  std::int64_t last_sent_stream = -1;
  /// The server's; zero if it has none.
  duration idle_timeout{};
  /// Why the connection has ended; empty until then.
  std::string problem;
  /// Why the server's certificate was refused, if that is the problem.
  std::string certificate_problem;
  /// Once it is established, by the names that TLS over TCP has for them.
  std::string cipher;
  std::string group;
  /// The request stream whose response caused that, if one did.
  std::int64_t faulty_stream = -1;
};

struct quic_datagrams {
  /// Valid until this thread next produces any.
  std::string_view bytes;
  /// Of each but the last, which may be shorter.
  std::size_t size = 0;
};

/// The times that it is given must never go back.
class quic_connection {
 public:
  quic_connection() = default;
  quic_connection(const quic_connection&) = delete;
  quic_connection& operator=(const quic_connection&) = delete;
  virtual ~quic_connection() = default;

  /// Returns the stream's number, or a negative one if the connection has ended.
  virtual std::int64_t submit(std::span<const field_view> fields, bool has_body) = 0;
  virtual void cancel(std::int64_t stream) = 0;
  [[nodiscard]] virtual std::size_t streams_left() const = 0;

  virtual void receive(std::string_view datagram, time_point now) = 0;
  /// Handles the timers that are due, and gives what is ready to send, up to a batch.
  virtual quic_datagrams produce(time_point now) = 0;
  [[nodiscard]] virtual time_point next_timer() const = 0;
  /// Whether to send pings, so that the server does not take a long wait for idleness.
  virtual void keep_alive(bool is_wanted) = 0;
  /// The packet that tells the server of the end, if one is needed.
  virtual std::string_view close(time_point now) = 0;

  [[nodiscard]] virtual duration smoothed_round_trip() const = 0;
  /// Of those that we sent, since the last call.
  virtual std::uint64_t take_lost_packets() = 0;

  quic_status status;
};

struct quic_allocator {
  void* (*allocate)(std::size_t, void*);
  void (*release)(void*, void*);
  void* (*allocate_zeroed)(std::size_t, std::size_t, void*);
  void* (*resize)(void*, std::size_t, void*);
};

/// Whom a connection is with.
struct quic_peer {
  /// A host name or an IP address.
  std::string name;
  bool is_verified = false;
};

struct quic_settings {
  /// Whether any peer may have to be verified.
  bool verify = false;
  bool resume = true;
  bool sends_early_data = false;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  /// By IANA's names; empty for all.
  std::vector<std::string> cipher_suites;
  std::vector<std::string> groups;
  quic_allocator memory{};
};

/// What the connections of one thread share. It must outlive them.
class quic_client {
 public:
  quic_client() = default;
  quic_client(const quic_client&) = delete;
  quic_client& operator=(const quic_client&) = delete;
  virtual ~quic_client() = default;

  /// The listener and `past` must outlive the connection.
  virtual std::unique_ptr<quic_connection> connect(quic_listener& listener, const quic_peer& peer,
                                                   quic_resumption& past, time_point now) = 0;
};

/// Throws a setup_error that names the flag at fault. The caller owns the result.
using make_quic_client_function = quic_client*(const quic_settings& settings);

}  // namespace cowrk::wire
