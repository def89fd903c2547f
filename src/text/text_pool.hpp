#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

namespace cowrk {

/// A copy of `text` that lasts as long as `memory`.
std::string_view copy_into(std::pmr::monotonic_buffer_resource& memory, std::string_view text);

/// Keeps each distinct text once, and numbers them as they come. A text never moves.
class text_pool {
 public:
  /// Zero stands for the empty text.
  using id = std::uint32_t;

  /// For texts that seldom come again. It notices only the repeats of recent ones, so that its table stays in
  /// the CPU's cache; a text may then have several numbers.
  static text_pool of_mostly_distinct() {
    text_pool pool;
    pool.most_slots_ = 32768;
    return pool;
  }

  id add(std::string_view text);
  [[nodiscard]] std::optional<id> find(std::string_view text) const;

  [[nodiscard]] std::string_view operator[](id number) const { return texts_[number]; }
  [[nodiscard]] const std::deque<std::string_view>& all() const { return texts_; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  struct slot {
    std::uint32_t hash = 0;
    id number = 0;
  };

  /// Where the text is in `slots_`, or else the free slot in which it belongs.
  [[nodiscard]] std::size_t place_of(std::string_view text, std::uint32_t hash) const;
  void make_room();

  std::deque<std::string_view> texts_ = std::deque<std::string_view>(1);
  std::unique_ptr<std::pmr::monotonic_buffer_resource> memory_ =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
  /// A hash table with linear probing. Its size is a power of two.
  std::vector<slot> slots_ = std::vector<slot>(16);
  std::size_t used_slots_ = 0;
  std::size_t most_slots_ = SIZE_MAX;
};

}  // namespace cowrk
