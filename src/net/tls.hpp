#pragma once

#include <cowrk/result.hpp>

#include <memory>
#include <span>
#include <string>
#include <vector>

struct ssl_ctx_st;
struct ssl_st;
struct ssl_session_st;

namespace cowrk::net {

class tls_records;
struct traffic_secrets;

/// Whose certificates are verified.
enum class verification : std::uint8_t { never, beyond_loopback, always };

/// What a handshake has agreed on. The names are valid while its connection is.
struct tls_terms {
  std::string_view version;
  std::string_view cipher;
  /// Empty if the keys were exchanged without one.
  std::string_view group;
};

/// Whom a handshake is with.
struct tls_peer {
  std::string host;
  bool is_loopback = false;
  bool offers_http2 = false;
};

struct tls_options {
  [[nodiscard]] bool verifies(bool is_loopback) const {
    return verify == verification::always || (verify == verification::beyond_loopback && !is_loopback);
  }

  verification verify = verification::never;
  bool resume = true;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  /// Replaces the URL's host as the name to send and to verify.
  std::string server_name;
  /// "1.2" or "1.3", for instance; empty for whatever is agreed.
  std::string version;
  std::string ciphers;
  std::string groups;
};

struct tls_free {
  void operator()(ssl_ctx_st* context) const noexcept;
  void operator()(ssl_st* connection) const noexcept;
  void operator()(ssl_session_st* session) const noexcept;
};

/// Client settings, and the memory that one thread decrypts into.
class tls_context {
 public:
  /// Throws a setup_error that names the flag at fault.
  explicit tls_context(const tls_options& options);

  /// A connection has ended after that many reads and writes. To take the records over from OpenSSL costs
  /// as much as it saves on a few hundred, so it is not done while connection after connection is short.
  void note_end_of_connection(std::uint64_t transfers) noexcept;

 private:
  friend class tls_client;

  std::unique_ptr<ssl_ctx_st, tls_free> context_;
  tls_options options_;
  std::string plaintext_;
  std::uint64_t short_connections_in_a_row_ = 0;
};

/// The TLS state of one connection. It turns bytes into bytes and never sees a descriptor.
/// It can be started again, and then offers the previous session.
class tls_client {
 public:
  explicit tls_client(tls_context& context);
  tls_client(const tls_client&) = delete;
  tls_client& operator=(const tls_client&) = delete;
  ~tls_client();

  void start(const tls_peer& peer);
  /// Takes the handshake as far as `input` allows. Gives true when it is done.
  result<bool> handshake(std::string_view input);
  [[nodiscard]] bool resumed() const;
  [[nodiscard]] bool agreed_on_http2() const;
  [[nodiscard]] tls_terms terms() const;
  [[nodiscard]] bool seals_own_records() const noexcept { return records_ != nullptr; }
  /// Why the server's certificate was refused; empty if it was not.
  [[nodiscard]] std::string_view certificate_problem() const;

  /// Whether a handshake, the first or a later one, waits for the server.
  [[nodiscard]] bool is_handshaking() const noexcept { return in_handshake_ && !ended_; }

  /// Returns false if a handshake has to end first. Then the same bytes must be given again.
  bool encrypt(std::string_view plaintext);
  /// The result is valid until this thread next decrypts. It is empty if no whole record has come.
  std::string_view decrypt(std::string_view input);
  /// Set once the peer has closed the session or broken it.
  [[nodiscard]] error ended() const noexcept { return ended_; }
  /// Bytes that came behind the handshake's last message, and that `decrypt` has yet to see.
  [[nodiscard]] bool has_early_input() const noexcept { return !early_input_.empty(); }

  /// Decrypting makes output too, when the server asks for a handshake or a certificate.
  [[nodiscard]] bool has_output() const noexcept { return !output_.empty(); }
  /// The bytes to send. They stay valid until the next call.
  std::string_view take_output();
  /// Adds the closing alert to the output.
  void say_goodbye();
  void finish() noexcept;

 private:
  friend tls_context;
  struct callbacks;

  static int keep_session(ssl_st* connection, ssl_session_st* session);
  static void keep_secret(const ssl_st* connection, const char* line);

  [[nodiscard]] error failure(int returned) const;
  /// Gives how much application data it wrote.
  std::size_t read_with_openssl(std::string_view input, std::span<char> into);
  void note_state();

  tls_context& context_;
  std::unique_ptr<ssl_st, tls_free> connection_;
  std::unique_ptr<ssl_session_st, tls_free> session_;
  /// Only during the first handshake.
  std::unique_ptr<traffic_secrets> secrets_;
  /// Null while all records are OpenSSL's.
  std::unique_ptr<tls_records> records_;
  /// What OpenSSL reads next.
  std::string_view input_;
  std::string early_input_;
  std::string output_;
  std::string in_flight_;
  std::uint64_t transfers_ = 0;
  error ended_;
  // OpenSSL's state, as of the last call to it.
  bool in_handshake_ = false;
  bool owes_key_update_ = false;
};

/// A host name or an IP address as a certificate has it: without brackets, a zone or a last dot.
std::string name_for_tls(std::string_view host);

/// The reason for OpenSSL's oldest queued failure. The queue is left empty.
std::string take_tls_reason();

/// The names in a list of ciphers or groups.
std::vector<std::string> split_tls_list(std::string_view list);

/// The SHA-256 digest of `bytes`, in hex.
std::string sha256_hex(std::string_view bytes);

}  // namespace cowrk::net
