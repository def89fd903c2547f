#include "net/tls_records.hpp"

namespace cowrk::net {
namespace {

constexpr std::size_t header_size = record_key::header_size;
constexpr char application_data = record_key::application_data;

std::size_t size_of_record(std::string_view header) {
  const auto byte = [&](std::size_t index) { return std::size_t{static_cast<unsigned char>(header[index])}; };
  return header_size + (byte(3) << 8 | byte(4));
}

bool is_valid_header(std::string_view header) {
  return header.starts_with("\x17\x03\x03") &&
         size_of_record(header) <= header_size + record_key::most_content + 256;
}

/// How much to wait for, given the start of a record. A header that is not valid is not worth waiting behind.
std::size_t size_to_take(std::string_view start) {
  return start.size() >= header_size && is_valid_header(start) ? size_of_record(start) : header_size;
}

/// Takes a record from `input`, joined to `partial` if that has its start. Gives nothing if more must come.
/// The caller clears `partial` once it has used the record.
std::string_view take_record(std::string& partial, std::string_view& input) {
  const auto take = [&](std::size_t size) {
    const std::string_view taken = input.substr(0, size);
    input.remove_prefix(taken.size());
    return taken;
  };
  if (partial.empty() && input.size() >= size_to_take(input)) return take(size_to_take(input));
  while (partial.size() < size_to_take(partial)) {
    if (input.empty()) return {};
    partial += take(size_to_take(partial) - partial.size());
  }
  return partial;
}

const EVP_CIPHER* cipher_of(const SSL_CIPHER* suite) {
  switch (SSL_CIPHER_get_cipher_nid(suite)) {
    case NID_aes_128_gcm: return EVP_aes_128_gcm();
    case NID_aes_256_gcm: return EVP_aes_256_gcm();
    case NID_chacha20_poly1305: return EVP_chacha20_poly1305();
    default: return nullptr;
  }
}

}  // namespace

void traffic_secrets::note(const char* line) {
  const std::string_view words = line;
  const bool is_client = words.starts_with("CLIENT_TRAFFIC_SECRET_0 ");
  if (!is_client && !words.starts_with("SERVER_TRAFFIC_SECRET_0 ")) return;
  traffic_secret& secret = is_client ? client : server;
  OPENSSL_hexstr2buf_ex(secret.bytes.data(), secret.bytes.size(), &secret.size, line + words.rfind(' ') + 1,
                        0);
}

std::unique_ptr<tls_records> tls_records::take_over(SSL* connection, const traffic_secrets& learnt) {
  const SSL_CIPHER* const agreed = SSL_get_current_cipher(connection);
  const record_suite suite{cipher_of(agreed), SSL_CIPHER_get_handshake_digest(agreed)};
  if (SSL_version(connection) != TLS1_3_VERSION || suite.cipher == nullptr || learnt.client.size == 0 ||
      learnt.server.size == 0)
    return nullptr;
  auto records = std::make_unique<tls_records>(suite, learnt);
  SSL_set_msg_callback(connection, on_message);
  SSL_set_msg_callback_arg(connection, records.get());
  return records;
}

tls_records::tls_records(record_suite suite, const traffic_secrets& learnt)
    : outgoing_{.key{suite, learnt.client}}, incoming_{.key{suite, learnt.server}} {}

/// The server may cut a message into several records, so only OpenSSL knows when it has a whole one.
void tls_records::on_message(int is_written, int /*version*/, int type, const void* bytes, std::size_t size,
                             SSL* /*connection*/, void* self) {
  if (is_written != 0 || type != SSL3_RT_HANDSHAKE || size == 0) return;
  auto& records = *static_cast<tls_records*>(self);
  records.unfinished_message_size_ -= size;
  if (*static_cast<const char*>(bytes) == SSL3_MT_KEY_UPDATE) records.incoming_.update_key();
}

void tls_records::seal(std::string_view data, std::string& output) {
  for (std::size_t done = 0; done < data.size(); done += record_key::most_content) {
    outgoing_.key.seal(outgoing_.on_wire++, data.substr(done, record_key::most_content), application_data,
                       output);
  }
}

bool tls_records::relay(std::string_view written, std::string& output) {
  while (!written.empty()) {
    const std::string_view record = take_record(outgoing_.partial, written);
    if (record.empty()) break;
    std::string room(record.size(), 0);
    std::string_view inner = outgoing_.key.open(outgoing_.in_openssl++, record, room.data());
    outgoing_.partial.clear();
    inner = inner.substr(0, inner.find_last_not_of('\0') + 1);
    if (inner.empty()) return false;
    outgoing_.key.seal(outgoing_.on_wire++, inner.substr(0, inner.size() - 1), inner.back(), output);
    // OpenSSL gives each of its messages a record of its own.
    using namespace std::string_view_literals;
    if (inner == "\x18\0\0\x01\0\x16"sv) outgoing_.update_key();
  }
  return true;
}

tls_records::opened tls_records::open(std::string_view& input, char* into) {
  const std::string_view record = take_record(incoming_.partial, input);
  if (record.empty()) return {};
  const std::string_view inner = incoming_.key.open(incoming_.on_wire++, record, into);
  if (inner.empty()) return {.for_openssl = forge(record)};
  incoming_.partial.clear();
  const std::size_t type_at = inner.find_last_not_of('\0');
  const char type = type_at != std::string_view::npos ? inner[type_at] : '\0';
  // RFC 8446 allows any number of empty records, though OpenSSL would not.
  if (type == application_data && unfinished_message_size_ == 0 &&
      inner.size() <= record_key::most_content + 1) [[likely]]
    return {.size = type_at};
  if (type == SSL3_RT_HANDSHAKE) unfinished_message_size_ += type_at;
  for_openssl_.clear();
  incoming_.key.seal(incoming_.in_openssl++, inner.substr(0, inner.size() - 1), inner.back(), for_openssl_);
  return {.for_openssl = for_openssl_};
}

/// A record that OpenSSL will refuse for the same reason, which it then names and tells the server. The real
/// one will not do: if it is a replay, it may have just the number that OpenSSL expects.
std::string_view tls_records::forge(std::string_view header) {
  for_openssl_ = header.substr(0, header_size);
  for_openssl_.resize(size_of_record(header));
  incoming_.partial.clear();
  return for_openssl_;
}

}  // namespace cowrk::net
