#include "text/digest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <map>
#include <mutex>

#include "core/errors.hpp"

namespace cowrk {
namespace {

// Result files hold these digests, so none of this may change.
constexpr std::string_view mask_stars = "***";
constexpr std::string_view digest_start = "***~";
constexpr std::size_t digest_bytes = 3;
constexpr int digest_rounds = 10000;

void require_sha256(bool has_worked) {
  if (!has_worked) fail("OpenSSL has no SHA-256, which results need to mask secrets");
}

}  // namespace

std::string masked_digest(std::string_view secret) {
  running_digest digest;
  digest.add(secret);
  return digest.finish();
}

running_digest::running_digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require_sha256(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void running_digest::add(std::string_view part) {
  require_sha256(EVP_DigestUpdate(context_.get(), part.data(), part.size()) == 1);
}

std::string running_digest::finish() {
  using sha256 = std::array<unsigned char, 32>;
  sha256 hash{};
  require_sha256(EVP_DigestFinal_ex(context_.get(), hash.data(), nullptr) == 1);

  // Every run of a sweep asks for the same ones again.
  static std::mutex mutex;
  static std::map<sha256, std::string> known;
  const std::scoped_lock lock(mutex);
  if (const auto found = known.find(hash); found != known.end()) return found->second;

  constexpr std::string_view purpose = "cowrk result";
  std::array<unsigned char, digest_bytes> digest{};
  if (PKCS5_PBKDF2_HMAC(purpose.data(), static_cast<int>(purpose.size()), hash.data(),
                        static_cast<int>(hash.size()), digest_rounds, EVP_sha256(),
                        static_cast<int>(digest.size()), digest.data()) != 1) {
    fail("OpenSSL has no PBKDF2, which results need to mask secrets");
  }
  return known[hash] = fmt::format("{}{:02x}", digest_start, fmt::join(digest, ""));
}

std::size_t mask_length(std::string_view text) {
  const std::size_t whole = digest_start.size() + 2 * digest_bytes;
  if (text.starts_with(digest_start) && text.size() >= whole &&
      text.find_first_not_of("0123456789abcdef", digest_start.size()) >= whole) {
    return whole;
  }
  return text.starts_with(mask_stars) ? mask_stars.size() : 0;
}

std::string without_digests(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t length = mask_length(text);
    plain += length > 0 ? mask_stars : text.substr(0, 1);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return plain;
}

}  // namespace cowrk
