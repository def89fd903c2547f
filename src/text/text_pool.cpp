#include "text/text_pool.hpp"

#include <utility>

namespace cowrk {
namespace {

std::uint32_t short_hash(std::string_view text) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
}

}  // namespace

std::string_view copy_into(std::pmr::monotonic_buffer_resource& memory, std::string_view text) {
  char* const copy = static_cast<char*>(memory.allocate(text.size(), 1));
  return {copy, text.copy(copy, text.size())};
}

text_pool::id text_pool::add(std::string_view text) {
  if (text.empty()) return 0;
  if (2 * used_slots_ >= slots_.size()) make_room();
  const std::uint32_t hash = short_hash(text);
  slot& place = slots_[place_of(text, hash)];
  if (place.number == 0) {
    ++used_slots_;
    texts_.push_back(copy_into(*memory_, text));
    place = {hash, static_cast<id>(texts_.size() - 1)};
  }
  return place.number;
}

std::optional<text_pool::id> text_pool::find(std::string_view text) const {
  const id number = slots_[place_of(text, short_hash(text))].number;
  return number != 0 || text.empty() ? std::optional(number) : std::nullopt;
}

std::size_t text_pool::place_of(std::string_view text, std::uint32_t hash) const {
  for (std::size_t at = hash;; ++at) {
    at &= slots_.size() - 1;
    const slot& each = slots_[at];
    if (each.number == 0 || (each.hash == hash && texts_[each.number] == text)) return at;
  }
}

void text_pool::make_room() {
  if (slots_.size() >= most_slots_) {
    slots_.assign(slots_.size(), {});
    used_slots_ = 0;
    return;
  }
  const std::vector<slot> old = std::exchange(slots_, std::vector<slot>(2 * slots_.size()));
  for (const slot& each : old) {
    // No text is empty, so this finds a free slot.
    if (each.number != 0) slots_[place_of({}, each.hash)] = each;
  }
}

}  // namespace cowrk
