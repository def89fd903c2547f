#include "importers/shell_reader.hpp"

#include <utility>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {

char shell_reader::take() {
  const char c = rest_.front();
  rest_.remove_prefix(1);
  line_ += c == '\n' ? 1 : 0;
  return c;
}

bool shell_reader::take_line_end() {
  const std::size_t end = rest_.find_first_not_of(" \t");
  if (end == std::string_view::npos || rest_[end] != '\n') return false;
  rest_.remove_prefix(end);
  return take_if('\n');
}

shell_command& shell_reader::command() {
  shell_pipeline& pipeline = pipelines_.back();
  if (!std::exchange(has_command_, true)) pipeline.push_back({.line = command_line_ = line_});
  return pipeline.back();
}

std::string& shell_reader::word() {
  command();
  has_word_ = true;
  return word_;
}

void shell_reader::end_word() {
  if (!std::exchange(has_word_, false)) return;
  std::string text = std::exchange(word_, "");
  const bool is_unknown = std::exchange(word_is_unknown_, false);
  word_is_quoted_ = false;
  shell_command& current = command();
  switch (std::exchange(role_, role::argument)) {
    case role::argument:
      current.words.push_back(std::move(text));
      current.has_expansion = current.has_expansion || is_unknown;
      break;
    case role::input_file: current.input = {is_unknown ? input_kind::unknown : input_kind::file, text}; break;
    case role::input_text:
      current.input = {is_unknown ? input_kind::unknown : input_kind::text, text + '\n'};
      break;
    case role::output_file: current.output_file = text; [[fallthrough]];
    case role::other_file: current.written.push_back(std::move(text)); break;
    case role::end_mark:
    case role::unused: break;
  }
}

unsigned shell_reader::take_descriptor(unsigned usual) {
  const std::optional<unsigned> number = parse_number<unsigned>(word_);
  if (!number || word_is_quoted_ || word_is_unknown_ || role_ != role::argument) return usual;
  has_word_ = false;
  word_.clear();
  return *number;
}

void shell_reader::expect(role next) {
  end_word();
  if (role_ != role::argument) refuse("a < or a > has no file; put text that holds one in quotes");
  role_ = next;
}

void shell_reader::end_command() {
  expect(role::argument);
  has_command_ = false;
}

void shell_reader::end_pipeline() {
  end_command();
  if (!pipelines_.back().empty()) pipelines_.emplace_back();
}

void shell_reader::refuse(std::string_view problem) const {
  fail("{}:{}: {}", name_, command_line_, problem);
}

}  // namespace cowrk::importers
