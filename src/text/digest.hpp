#pragma once

#include <string>
#include <string_view>

// Stand-ins for text that may be secret, which still show whether two such texts are the same.
namespace cowrk {

/// Such as "***~3fa9c1", the same on every machine and in every release. It is slow to compute, and so
/// short that countless texts share it: only a secret on a short list of guesses can be told from it.
std::string masked_digest(std::string_view secret);

/// The length of the stars, and of the digest if they have one, that start `text`; or zero.
std::size_t mask_length(std::string_view text);

/// `text` with only the stars of each digest in it.
std::string without_digests(std::string_view text);

}  // namespace cowrk
