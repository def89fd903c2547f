#pragma once

#include <openssl/evp.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace cowrk::net {

/// A traffic secret of TLS 1.3. It is wiped when it goes.
struct traffic_secret {
  traffic_secret() = default;
  traffic_secret(const traffic_secret&) = default;
  traffic_secret& operator=(const traffic_secret&) = default;
  ~traffic_secret() { OPENSSL_cleanse(bytes.data(), bytes.size()); }

  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  std::size_t size = 0;
};

struct record_suite {
  const EVP_CIPHER* cipher = nullptr;
  const EVP_MD* digest = nullptr;
};

/// Protects the records that go in one direction (RFC 8446, sections 5.2, 5.3 and 7).
class record_key {
 public:
  static constexpr std::size_t header_size = 5;
  static constexpr std::size_t tag_size = 16;
  static constexpr std::size_t most_content = 16384;
  static constexpr char application_data = 23;

  record_key(record_suite suite, const traffic_secret& secret);

  /// Appends the record that has that number, content and type.
  void seal(std::uint64_t number, std::string_view content, char type, std::string& output);
  /// Decrypts a whole record into `into`, which has room for it. Gives the content, its type and any padding,
  /// or nothing if the record is not genuine.
  std::string_view open(std::uint64_t number, std::string_view record, char* into);
  /// Goes on to the next secret, after a KeyUpdate.
  void update();

 private:
  struct cipher_free {
    void operator()(EVP_CIPHER_CTX* state) const noexcept { EVP_CIPHER_CTX_free(state); }
  };

  void install();
  [[nodiscard]] traffic_secret expand(std::string_view label, std::size_t size) const;
  void crypt(std::uint64_t number, bool encrypts, std::string_view header_and_text, char* into);

  std::unique_ptr<EVP_CIPHER_CTX, cipher_free> state_;
  std::array<unsigned char, 12> iv_{};
  record_suite suite_;
  traffic_secret secret_;
};

}  // namespace cowrk::net
