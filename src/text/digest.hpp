#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

// Stand-ins for text that may be secret, which still show whether two such texts are the same.
namespace cowrk {

/// Such as "***~3fa9c1", the same on every machine and in every release. It is slow to compute, and so
/// short that countless texts share it: only a secret on a short list of guesses can be told from it.
std::string masked_digest(std::string_view secret);

/// The same for a secret that comes in parts.
class running_digest {
 public:
  running_digest();

  void add(std::string_view part);
  /// Call it once, after the last part.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// The length of the stars, and of the digest if they have one, that start `text`; or zero.
std::size_t mask_length(std::string_view text);

/// `text` with only the stars of each digest in it.
std::string without_digests(std::string_view text);

}  // namespace cowrk
