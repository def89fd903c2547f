#include "net/tls.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <cstring>

#include "core/errors.hpp"
#include "net/tls_records.hpp"
#include "net/url.hpp"

namespace cowrk::net {
namespace {

constexpr std::size_t largest_record = 16384;

/// Says whom the certificate must name. Only a host name is also sent (RFC 6066).
void set_server_name(SSL* connection, std::string_view host) {
  const std::string name = name_for_tls(host);
  X509_VERIFY_PARAM* const expected = SSL_get0_param(connection);
  if (X509_VERIFY_PARAM_set1_ip_asc(expected, name.c_str()) == 1) return;
  SSL_set_tlsext_host_name(connection, name.c_str());
  SSL_set1_host(connection, name.c_str());
}

}  // namespace

std::string name_for_tls(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.size() > 1 && host.ends_with('.')) host.remove_suffix(1);
  std::string name(without_zone(host));
  // The resolver takes short forms such as 127.1 for addresses too.
  std::array<char, INET_ADDRSTRLEN> full{};
  if (in_addr address{}; inet_aton(name.c_str(), &address) != 0)
    name = inet_ntop(AF_INET, &address, full.data(), full.size());
  return name;
}

struct tls_client::callbacks {
  static int read(BIO* bio, char* into, std::size_t size, std::size_t* count) {
    std::string_view& input = static_cast<tls_client*>(BIO_get_data(bio))->input_;
    BIO_clear_retry_flags(bio);
    if (input.empty()) BIO_set_retry_read(bio);
    *count = input.copy(into, size);
    input.remove_prefix(*count);
    return *count > 0 ? 1 : 0;
  }

  static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
    auto& self = *static_cast<tls_client*>(BIO_get_data(bio));
    *count = size;
    if (self.records_) return self.records_->relay({bytes, size}, self.output_) ? 1 : 0;
    self.output_.append(bytes, size);
    return 1;
  }

  /// A memory BIO that reads the executor's buffer in place, where OpenSSL's own would copy it first.
  static const BIO_METHOD* memory() {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "cowrk memory");
      BIO_meth_set_read_ex(made, read);
      BIO_meth_set_write_ex(made, write);
      BIO_meth_set_ctrl(made,
                        [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    return method;
  }
};

int tls_client::keep_session(SSL* connection, SSL_SESSION* session) {
  static_cast<tls_client*>(SSL_get_app_data(connection))->session_.reset(session);
  return 1;
}

void tls_client::keep_secret(const SSL* connection, const char* line) {
  auto& secrets = static_cast<tls_client*>(SSL_get_app_data(connection))->secrets_;
  if (secrets) secrets->note(line);
}

tls_client::tls_client(tls_context& context) : context_(context) {}
tls_client::~tls_client() = default;

void tls_client::start(const tls_peer& peer) {
  finish();
  connection_.reset(SSL_new(context_.context_.get()));
  SSL* const connection = connection_.get();
  BIO* const bio = connection != nullptr ? BIO_new(callbacks::memory()) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(connection, bio, bio);
  SSL_set_app_data(connection, this);
  SSL_set_connect_state(connection);
  secrets_ = std::make_unique<traffic_secrets>();
  note_state();
  constexpr std::array<unsigned char, 3> http2{2, 'h', '2'};
  if (peer.offers_http2) SSL_set_alpn_protos(connection, http2.data(), http2.size());
  if (session_) SSL_set_session(connection, session_.get());

  const tls_options& options = context_.options_;
  SSL_set_verify(connection, options.verifies(peer.is_loopback) ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  set_server_name(connection, options.server_name.empty() ? peer.host : options.server_name);
  ERR_clear_error();
}

error tls_client::failure(int returned) const {
  const int kind = SSL_get_error(connection_.get(), returned);
  if (kind == SSL_ERROR_WANT_READ) return {};
  if (kind == SSL_ERROR_ZERO_RETURN) return errors::connection_closed;
  const std::string reason = take_tls_reason();
  return named_error(fmt::format("tls {}", certificate_problem().empty() ? reason : certificate_problem()));
}

std::string_view tls_client::certificate_problem() const {
  const long verdict = connection_ ? SSL_get_verify_result(connection_.get()) : X509_V_OK;
  return verdict == X509_V_OK ? "" : X509_verify_cert_error_string(verdict);
}

tls_terms tls_client::terms() const {
  SSL* const connection = connection_.get();
  const auto id = static_cast<int>(SSL_get_negotiated_group(connection));
  const char* const group = id != NID_undef ? SSL_group_to_name(connection, id) : nullptr;
  return {SSL_get_version(connection), SSL_CIPHER_standard_name(SSL_get_current_cipher(connection)),
          group != nullptr ? group : ""};
}

result<bool> tls_client::handshake(std::string_view input) {
  input_ = input;
  const int returned = SSL_do_handshake(connection_.get());
  const std::string_view rest = std::exchange(input_, {});
  if (returned != 1) {
    if (const error problem = failure(returned)) return problem;
    return false;
  }
  early_input_ = rest;
  records_ = tls_records::take_over(connection_.get(), *std::exchange(secrets_, nullptr));
  note_state();
  return true;
}

bool tls_client::resumed() const { return SSL_session_reused(connection_.get()) == 1; }

bool tls_client::agreed_on_http2() const {
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(connection_.get(), &protocol, &size);
  return size == 2 && std::memcmp(protocol, "h2", 2) == 0;
}

void tls_client::note_state() {
  in_handshake_ = SSL_in_init(connection_.get()) == 1;
  owes_key_update_ = SSL_get_key_update_type(connection_.get()) != SSL_KEY_UPDATE_NONE;
}

bool tls_client::encrypt(std::string_view plaintext) {
  ++transfers_;
  if (records_ && !in_handshake_ && !owes_key_update_ && !ended_) [[likely]] {
    records_->seal(plaintext, output_);
    return true;
  }
  std::size_t written = 0;
  const int returned = SSL_write_ex(connection_.get(), plaintext.data(), plaintext.size(), &written);
  note_state();
  if (returned == 1) return true;
  const error problem = failure(0);
  if (!ended_) ended_ = problem;
  return static_cast<bool>(ended_);
}

std::string_view tls_client::decrypt(std::string_view input) {
  ++transfers_;
  std::string joined;
  if (has_early_input()) input = joined = std::exchange(early_input_, {}).append(input);
  std::string& plaintext = context_.plaintext_;
  // A record that was begun earlier may end in this input.
  plaintext.resize(std::max(plaintext.size(), input.size() + 2 * largest_record));
  std::size_t size = 0;
  if (!records_) size = read_with_openssl(std::exchange(input, {}), plaintext);
  while (!input.empty() && !ended_) {
    const tls_records::opened next = records_->open(input, &plaintext[size]);
    size += next.size;
    if (!next.for_openssl.empty())
      size += read_with_openssl(next.for_openssl, std::span(plaintext).subspan(size));
  }
  return std::string_view(plaintext).substr(0, size);
}

std::size_t tls_client::read_with_openssl(std::string_view input, std::span<char> into) {
  input_ = input;
  std::size_t size = 0;
  while (!input_.empty() && !ended_) {
    std::size_t count = 0;
    if (SSL_read_ex(connection_.get(), &into[size], into.size() - size, &count) != 1) ended_ = failure(0);
    size += count;
  }
  input_ = {};
  note_state();
  return size;
}

std::string_view tls_client::take_output() {
  in_flight_.swap(output_);
  output_.clear();
  return in_flight_;
}

void tls_client::say_goodbye() {
  if (ended_ && ended_ != errors::connection_closed) return;
  if (SSL_is_init_finished(connection_.get()) == 1 && SSL_shutdown(connection_.get()) < 0) ERR_clear_error();
}

void tls_client::finish() noexcept {
  if (transfers_ > 0) context_.note_end_of_connection(std::exchange(transfers_, 0));
  connection_.reset();
  secrets_.reset();
  records_.reset();
  early_input_.clear();
  output_.clear();
  ended_ = {};
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  std::string hex;
  for (const unsigned char byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

}  // namespace cowrk::net
