#include "wire/http1/chunk_reader.hpp"

#include <cctype>

#include "core/buffer_reuse.hpp"
#include "wire/fields.hpp"

namespace cowrk::wire {
namespace {

constexpr error bad_chunk{"malformed_bad_chunk"};
constexpr error chunk_line_too_large{"chunk_line_too_large"};

}  // namespace

result<bool> chunk_reader::read(std::string_view& input, response_sink* sink) {
  while (!input.empty() && state_ != state::done) {
    if (state_ != state::data) {
      if (const error problem = read_line(input, sink)) return problem;
      continue;
    }
    const std::string_view piece = input.substr(0, data_left_);
    input.remove_prefix(piece.size());
    data_left_ -= piece.size();
    if (data_left_ == 0) state_ = state::data_end;
    if (const error refusal = sink != nullptr ? sink->on_data(piece) : error{}) return refusal;
  }
  return state_ == state::done;
}

bool chunk_reader::may_start_line(std::string_view start) const {
  if (state_ == state::size) return std::isxdigit(static_cast<unsigned char>(start.front())) != 0;
  return state_ != state::data_end || start.front() == '\r' || start.front() == '\n';
}

error chunk_reader::read_line(std::string_view& input, response_sink* sink) {
  if (partial_.empty() && !may_start_line(input)) return bad_chunk;
  const std::size_t available = input.size();
  std::string_view line = take_until(input, '\n');
  if (trailers_.size() + partial_.size() + line.size() > max_head_size) return chunk_line_too_large;
  if (line.size() == available) {
    partial_ += line;
    return {};
  }
  if (!partial_.empty()) line = partial_ += line;
  while (line.ends_with('\r')) line.remove_suffix(1);

  error problem;
  if (state_ == state::size) {
    problem = take_size(line);
  } else if (state_ == state::trailers) {
    problem = take_trailer(line, sink);
  } else {
    if (!line.empty()) problem = bad_chunk;
    state_ = state::size;
  }
  clear_for_reuse(partial_);
  return problem;
}

error chunk_reader::take_size(std::string_view line) {
  const auto [end, problem] = std::from_chars(line.begin(), line.end(), data_left_, 16);
  // Anything else behind the digits, as in "0x10", may be meant as part of the size.
  if (problem != std::errc{} || (end != line.end() && *end != ';' && *end != ' ' && *end != '\t'))
    return bad_chunk;
  state_ = data_left_ > 0 ? state::data : state::trailers;
  return {};
}

error chunk_reader::take_trailer(std::string_view line, response_sink* sink) {
  if (!line.empty()) {
    // It could be the next response's status line, behind a body that lacks its blank line.
    if (line.find(':') == std::string_view::npos && line.front() != ' ' && line.front() != '\t')
      return bad_chunk;
    trailers_.append(line) += '\n';
    return {};
  }
  state_ = state::done;
  error refusal;
  for_each_field_line(trailers_, [&](std::string_view name, std::string_view value) {
    if (sink != nullptr && !refusal) refusal = sink->on_trailer(name, value);
  });
  clear_for_reuse(trailers_);
  return refusal;
}

}  // namespace cowrk::wire
