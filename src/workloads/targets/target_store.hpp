#pragma once

#include <array>
#include <deque>

#include "text/text_pool.hpp"
#include "workloads/targets/target.hpp"

namespace cowrk::targets {

/// The headers that change from line to line of a log, in the order in which a target has them last.
inline constexpr std::array<std::string_view, 2> varying_headers{"Referer", "User-Agent"};

/// The targets of a test, in order. A log gives millions, which differ in little more than their paths, their
/// times and the `varying_headers`. Such targets are of one *kind*, and share all else.
class target_store {
 public:
  struct entry {
    /// Negative if it has none.
    double at = -1;
    std::uint32_t line = 0;
    std::uint32_t kind = 0;
    /// These take the place of the kind's. They are zero if the kind is this target's alone.
    text_pool::id path = 0;
    std::array<text_pool::id, varying_headers.size()> headers{};
  };

  /// All that a target may have if it is to share its kind. A text is empty if the target has no such key.
  struct outline {
    std::string_view name;
    std::string_view method;
    std::string_view statuses;
    double weight = 1;
    std::string_view host;
    std::string_view path;
    std::array<std::string_view, varying_headers.size()> headers;
    std::optional<double> at;
    std::size_t line = 0;

    /// Gives false unless it is Host or a varying one, and comes in its order.
    bool add_header(std::string_view field, std::string_view value);
  };

  target_store() = default;
  explicit target_store(std::vector<target> all);

  void add(target added);
  /// Much faster than that, but it adds nothing and gives false unless a target of this kind is there
  /// already.
  bool add_to_known_kind(const outline& added);
  /// A copy in the order of the times, and then of the lines.
  [[nodiscard]] target_store sorted_by_time() const;

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  /// The target as it was added.
  [[nodiscard]] target operator[](std::size_t index) const;
  [[nodiscard]] const std::deque<entry>& entries() const { return entries_; }
  /// The first target of each kind, in the order in which they were added.
  [[nodiscard]] const std::deque<target>& kinds() const { return kinds_; }
  [[nodiscard]] std::string_view path_of(const entry& own) const { return texts_->paths[own.path]; }
  /// Its value for the varying header with that index.
  [[nodiscard]] std::string_view header_of(const entry& own, std::size_t index) const {
    return texts_->headers[index][own.headers[index]];
  }
  /// The entries' own texts, with few repeats. None has a placeholder or needs an escape.
  [[nodiscard]] const std::deque<std::string_view>& paths() const { return texts_->paths.all(); }
  [[nodiscard]] const std::deque<std::string_view>& header_values(std::size_t index) const {
    return texts_->headers[index].all();
  }

 private:
  struct pools {
    text_pool paths = text_pool::of_mostly_distinct();
    std::array<text_pool, varying_headers.size()> headers{text_pool::of_mostly_distinct(), text_pool()};
    /// What tells the shared kinds apart.
    text_pool keys;
  };

  /// What tells its kind from all others. It lasts until the next call.
  std::string_view key_of(const outline& added);
  void add_entry(const outline& added, std::uint32_t kind);

  std::deque<entry> entries_;
  std::deque<target> kinds_;
  std::shared_ptr<pools> texts_ = std::make_shared<pools>();
  std::vector<std::uint32_t> kind_of_key_{0};
  std::string key_;
};

using shared_targets = std::shared_ptr<const target_store>;

}  // namespace cowrk::targets
