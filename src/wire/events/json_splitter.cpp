#include "wire/events/json_splitter.hpp"

#include <utility>

#include "core/buffer_reuse.hpp"

namespace cowrk::wire {

void json_splitter::drop_current() noexcept {
  if (std::exchange(has_dispatched_, false)) clear_for_reuse(text_);
}

bool json_splitter::ends_with(char next) noexcept {
  if (depth_ == 0) return next == '\n';
  if (is_in_string_) {
    is_in_string_ = is_escaped_ || next != '"';
    is_escaped_ = !is_escaped_ && next == '\\';
    return false;
  }
  is_in_string_ = next == '"';
  if (next == '{') ++depth_;
  return next == '}' && --depth_ == 0;
}

result<bool> json_splitter::read(std::string_view& input) {
  drop_current();
  std::size_t size = 0;
  if (text_.empty()) {
    input.remove_prefix(std::min(input.find_first_not_of(" \t\r\n"), input.size()));
    if (input.starts_with('{')) size = depth_ = 1;
  }
  while (size < input.size() && !has_dispatched_) has_dispatched_ = ends_with(input[size++]);
  if (text_.size() + size > max_message_size) return message_too_large;
  text_ += input.substr(0, size);
  input.remove_prefix(size);
  return has_dispatched_;
}

}  // namespace cowrk::wire
