#pragma once

#include "text/json_document.hpp"

namespace cowrk::wire {

/// A body or an event, parsed in order to be judged. Small ones take turns in the thread's document, which
/// allocates nothing, so a thread may have only one at a time. A large one's memory goes with this.
class parsed_json {
 public:
  /// With a `pointer`, it holds only the value there.
  explicit parsed_json(std::string_view text, std::string_view pointer = {}) {
    thread_local detail::json_document shared;
    document_ = text.size() <= detail::json_document::small_size ? &shared : &own_.emplace();
    document_->parse_at(text, pointer);
  }
  parsed_json(const parsed_json&) = delete;
  parsed_json& operator=(const parsed_json&) = delete;
  ~parsed_json() = default;

  [[nodiscard]] const detail::json_document& document() const noexcept { return *document_; }

 private:
  std::optional<detail::json_document> own_;
  detail::json_document* document_;
};

}  // namespace cowrk::wire
