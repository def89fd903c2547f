#include "net/tls_record_key.hpp"

#include <openssl/hmac.h>

#include <algorithm>
#include <stdexcept>

namespace cowrk::net {
namespace {

/// With a suite that a handshake has just used, these calls fail only for lack of memory.
void require_success(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL failed to protect a TLS record");
}

const unsigned char* as_unsigned(const char* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }
unsigned char* as_unsigned(char* bytes) { return reinterpret_cast<unsigned char*>(bytes); }

}  // namespace

record_key::record_key(record_suite suite, const traffic_secret& secret)
    : state_(EVP_CIPHER_CTX_new()), suite_(suite), secret_(secret) {
  require_success(state_ && EVP_EncryptInit_ex2(state_.get(), suite.cipher, nullptr, nullptr, nullptr) == 1);
  install();
}

/// HKDF-Expand-Label, for sizes that one digest covers.
traffic_secret record_key::expand(std::string_view label, std::size_t size) const {
  const std::string name = "tls13 " + std::string(label);
  const std::string info = std::string{0, static_cast<char>(size), static_cast<char>(name.size())} + name +
                           std::string{0, 1};  // An empty context, and the number of the block.
  traffic_secret made;
  made.size = size;
  require_success(HMAC(suite_.digest, secret_.bytes.data(), static_cast<int>(secret_.size),
                       as_unsigned(info.data()), info.size(), made.bytes.data(), nullptr) != nullptr);
  return made;
}

void record_key::install() {
  const traffic_secret key =
      expand("key", static_cast<std::size_t>(EVP_CIPHER_get_key_length(suite_.cipher)));
  require_success(EVP_EncryptInit_ex2(state_.get(), nullptr, key.bytes.data(), nullptr, nullptr) == 1);
  const traffic_secret iv = expand("iv", iv_.size());
  std::copy_n(iv.bytes.begin(), iv_.size(), iv_.begin());
}

void record_key::update() {
  secret_ = expand("traffic upd", secret_.size);
  install();
}

void record_key::crypt(std::uint64_t number, bool encrypts, std::string_view header_and_text, char* into) {
  auto nonce = iv_;
  for (auto byte = nonce.rbegin(); number != 0; ++byte, number >>= 8) *byte ^= number & 0xff;
  const auto* const header = reinterpret_cast<const unsigned char*>(header_and_text.data());
  const auto text_size = static_cast<int>(header_and_text.size() - header_size);
  int count = 0;
  require_success(
      EVP_CipherInit_ex2(state_.get(), nullptr, nullptr, nonce.data(), encrypts ? 1 : 0, nullptr) == 1 &&
      EVP_CipherUpdate(state_.get(), nullptr, &count, header, header_size) == 1 &&
      EVP_CipherUpdate(state_.get(), as_unsigned(into), &count, header + header_size, text_size) == 1);
}

void record_key::seal(std::uint64_t number, std::string_view content, char type, std::string& output) {
  const std::size_t start = output.size();
  const std::size_t size = content.size() + 1 + tag_size;
  output.append({application_data, 3, 3, static_cast<char>(size >> 8), static_cast<char>(size)});
  output.append(content).append(1 + tag_size, type);
  char* const text = &output[start + header_size];
  crypt(number, true, std::string_view(output).substr(start, header_size + size - tag_size), text);
  unsigned char* const tag = as_unsigned(text + size - tag_size);
  int count = 0;
  require_success(EVP_CipherFinal_ex(state_.get(), tag, &count) == 1 &&
                  EVP_CIPHER_CTX_ctrl(state_.get(), EVP_CTRL_AEAD_GET_TAG, tag_size, tag) == 1);
}

std::string_view record_key::open(std::uint64_t number, std::string_view record, char* into) {
  if (record.size() <= header_size + tag_size) return {};
  const std::size_t size = record.size() - header_size - tag_size;
  crypt(number, false, record.substr(0, header_size + size), into);
  std::array<char, tag_size> tag{};
  record.copy(tag.data(), tag_size, header_size + size);
  require_success(EVP_CIPHER_CTX_ctrl(state_.get(), EVP_CTRL_AEAD_SET_TAG, tag_size, tag.data()) == 1);
  int count = 0;
  if (EVP_CipherFinal_ex(state_.get(), as_unsigned(into + size), &count) != 1) return {};
  return {into, size};
}

}  // namespace cowrk::net
