#pragma once

#include <bitset>
#include <map>
#include <memory_resource>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

namespace cowrk {

/// Secrets that can be found again in any text, escaped or not. Any thread may use it.
class secret_set {
 public:
  /// A shorter one would blot out too much.
  static constexpr std::size_t shortest = 4;

  struct search {
    /// A digest behind the stars shows whether two secrets are the same.
    bool with_digests = false;
    /// A server's text may hold a secret in base64, and may have been cut off inside one.
    bool is_reply = false;
    /// Secrets of a lower rank are not looked for. It must be zero for a reply.
    unsigned least_rank = 0;
  };

  /// One that is added again keeps its highest rank.
  void add(std::string_view secret, unsigned rank = 0);
  /// `text` with stars for each of them.
  [[nodiscard]] std::string mask(std::string_view text, search how) const;

 private:
  /// The start and the end of a secret in a text.
  using stretch = std::pair<std::size_t, std::size_t>;

  /// The size of the longest one that `text` starts with, or zero.
  [[nodiscard]] std::size_t size_at(std::string_view text, unsigned least_rank) const;
  [[nodiscard]] bool is_cut_secret(std::string_view rest) const;
  [[nodiscard]] std::vector<stretch> find_in(std::string_view text, search how) const;
  [[nodiscard]] std::vector<stretch> find_under_escapes(std::string_view text, search how) const;
  void find_in_base64(std::string_view text, std::vector<stretch>& found) const;

  mutable std::shared_mutex mutex_;
  /// A log may have a secret on each line, so they are held without the heap's overhead.
  std::pmr::monotonic_buffer_resource memory_;
  /// With their ranks.
  std::pmr::map<std::string_view, unsigned> secrets_{&memory_};
  /// Their first two bytes, which rule out most places at once.
  std::bitset<65536> starts_;
};

}  // namespace cowrk
