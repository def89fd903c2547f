#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace cowrk {

/// Input that is too large to hold. Each call appends a part of it, or gives false if all has been given.
using byte_source = std::function<bool(std::string& into)>;

/// The usual size of such a part.
inline constexpr std::size_t source_part_size = 65536;

/// Gives `bytes`, and then what `more` has.
inline byte_source source_of(std::string bytes, byte_source more = {}) {
  const auto whole = std::make_shared<const std::string>(std::move(bytes));
  return [whole, rest = std::string_view(*whole), more = std::move(more)](std::string& into) mutable {
    if (rest.empty()) return more && more(into);
    const std::string_view part = rest.substr(0, source_part_size);
    into += part;
    rest.remove_prefix(part.size());
    return true;
  };
}

/// Reads until `into` has that size, or the source has ended.
inline void read_up_to(const byte_source& source, std::string& into, std::size_t size = SIZE_MAX) {
  for (bool has_more = true; has_more && into.size() < size;) has_more = source(into);
}

}  // namespace cowrk
