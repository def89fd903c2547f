#pragma once

#include <openssl/ssl.h>

#include "net/tls_record_key.hpp"

namespace cowrk::net {

struct traffic_secrets {
  /// Takes a line of OpenSSL's key log.
  void note(const char* line);

  traffic_secret client;
  traffic_secret server;
};

/// The records of a TLS 1.3 connection after its handshake. Around each small record, OpenSSL does more work
/// than the cipher takes, so application data passes it by.
///
/// OpenSSL still handles all else: tickets, alerts, key updates, requests for a certificate, and records that
/// are broken. To it, the connection carries only those. It therefore numbers them differently, and they are
/// encrypted anew on their way to and from it. The copies with its numbers never leave the process.
class tls_records {
 public:
  /// For a handshake that has just ended. Null if the version or the suite is one to leave to OpenSSL.
  static std::unique_ptr<tls_records> take_over(SSL* connection, const traffic_secrets& learnt);

  tls_records(record_suite suite, const traffic_secrets& learnt);

  /// Appends the records that carry `data`.
  void seal(std::string_view data, std::string& output);
  /// Appends the records that OpenSSL has written, for the server. Returns false if it cannot read them.
  bool relay(std::string_view written, std::string& output);

  struct opened {
    /// How much application data was written.
    std::size_t size = 0;
    /// A record for OpenSSL to read before the next is opened. It is valid until then.
    std::string_view for_openssl;
  };

  /// Takes the next record from `input`, or keeps its start. `into` must have room for it.
  opened open(std::string_view& input, char* into);

 private:
  struct direction {
    void update_key() {
      key.update();
      on_wire = in_openssl = 0;
    }

    record_key key;
    /// The numbers of the next record.
    std::uint64_t on_wire = 0;
    std::uint64_t in_openssl = 0;
    /// The start of a record.
    std::string partial;
  };

  static void on_message(int is_written, int version, int type, const void* bytes, std::size_t size,
                         SSL* connection, void* self);
  std::string_view forge(std::string_view header);

  direction outgoing_;
  direction incoming_;
  std::string for_openssl_;
  /// How much OpenSSL has of a handshake's message that is not yet whole. Data may not interrupt one.
  std::size_t unfinished_message_size_ = 0;
};

}  // namespace cowrk::net
