#pragma once

#include <optional>

#include "text/byte_source.hpp"
#include "text/digest.hpp"

namespace cowrk::cli {

/// The digest of a test file from its first target on. It is the same for any line ends.
class listing_digest {
 public:
  /// The same text, which this sees as it passes. It must not outlive this.
  byte_source watching(byte_source text);
  /// Call it once, at the end of the text.
  std::string finish() { return digest_ ? digest_->finish() : masked_digest(""); }

 private:
  void add(std::string_view part);

  /// Nothing before the first target.
  std::optional<running_digest> digest_;
  /// What may be the start of that target, or white space that counts only if more text follows.
  std::string held_;
};

}  // namespace cowrk::cli
