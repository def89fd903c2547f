#include "wire/events/event_reader.hpp"

#include "core/buffer_reuse.hpp"
#include "wire/fields.hpp"

namespace cowrk::wire {

namespace {

/// It searches a block at a time, so that lines which end in only a CR take no search of all that follows.
std::size_t line_length(std::string_view input) {
  constexpr std::size_t block_size = 256;
  for (std::size_t start = 0; start < input.size(); start += block_size) {
    const std::string_view block = input.substr(start, block_size);
    const std::size_t feed = block.find('\n');
    const std::size_t end = std::min(feed, block.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) return start + end;
  }
  return input.size();
}

}  // namespace

void event_reader::drop_current() noexcept {
  if (!std::exchange(has_dispatched_, false)) return;
  clear_for_reuse(data_);
  clear_for_reuse(type_);
}

result<bool> event_reader::read(std::string_view& input) {
  drop_current();
  while (!input.empty()) {
    if (std::exchange(follows_carriage_return_, false) && input.front() == '\n') {
      input.remove_prefix(1);
      continue;
    }
    std::string_view line = input.substr(0, line_length(input));
    if (data_.size() + partial_.size() + line.size() > max_message_size) return message_too_large;
    const bool is_whole = line.size() < input.size();
    follows_carriage_return_ = is_whole && input[line.size()] == '\r';
    input.remove_prefix(line.size() + (is_whole ? 1 : 0));
    if (!is_whole || !partial_.empty()) line = partial_ += line;
    if (!is_whole) break;

    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (std::exchange(is_first_line_, false) && line.starts_with(byte_order_mark))
      line.remove_prefix(byte_order_mark.size());
    if (!line.empty()) {
      take_field(line);
    } else if (data_.empty() && takes_stray_lines) {
      take_stray_line(std::exchange(type_, {}));
    } else if (data_.empty()) {
      clear_for_reuse(type_);
    } else {
      has_dispatched_ = true;
    }
    clear_for_reuse(partial_);
    if (has_dispatched_) return true;
  }
  return false;
}

void event_reader::take_stray_line(std::string_view line) {
  const bool is_object = line.starts_with('{') && data_.empty();
  if (!is_object && !contains_ignoring_case(line, "error")) return;
  if (!is_object) type_ = "error";
  data_.assign(line) += '\n';
  has_dispatched_ = true;
}

void event_reader::take_field(std::string_view line) {
  const std::string_view whole = line;
  const std::string_view name = take_until(line, ':');
  if (line.starts_with(' ')) line.remove_prefix(1);
  if (name == "data") {
    data_.append(line) += '\n';
  } else if (name == "event") {
    type_ = line;
  } else if (name == "id" && line.find('\0') == std::string_view::npos) {
    clear_for_reuse(id_);
    id_ = line;
  } else if (takes_stray_lines && !name.empty()) {
    take_stray_line(whole);
  }
}

event_framing framing_of(std::string_view head) {
  event_framing found = event_framing::none;
  for_each_value(head, "content-type", [&](std::string_view value) {
    const std::string_view type = trim(take_until(value, ';'));
    found = contains_ignoring_case(type, "json") ? event_framing::json_lines : event_framing::none;
    if (equals_ignoring_case(type, "application/json") || type.ends_with("+json"))
      found = event_framing::json;
    if (equals_ignoring_case(type, "text/event-stream")) found = event_framing::server_sent;
  });
  return found;
}

}  // namespace cowrk::wire
