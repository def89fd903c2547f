#pragma once

#include <shared_mutex>

#include "modules/protobuf/linked_types.hpp"

namespace cowrk::protobuf {

/// The types that an Any can hold. Each is linked when it is first needed. Any thread may use it, and its
/// answers never change: more types make a new one.
class any_types {
 public:
  /// It takes over what `earlier` has linked, which may be null.
  any_types(type_index index, const any_types* earlier);

  /// Null if it is not known, or cannot be used.
  [[nodiscard]] const linked_types* find(std::string_view full_name) const;
  /// Throws the reason why `find` gives null.
  [[noreturn]] void refuse(const std::string& full_name) const;

  [[nodiscard]] const type_index& index() const { return index_; }

 private:
  type_index index_;
  mutable std::shared_mutex guard_;
  mutable std::map<std::string, std::shared_ptr<const linked_types>, std::less<>> linked_;
};

}  // namespace cowrk::protobuf
