// A script for Windows's cmd. It takes the carets off, and then the program splits what is left by rules of
// its own.

#include <cctype>
#include <utility>

#include "importers/shell_reader.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {

bool starts_with_cmd_variable(std::string_view text) {
  if (!text.starts_with('%')) return false;
  const std::string_view name = leading_name(text.substr(1));
  if (name.empty() || !text.substr(1 + name.size()).starts_with('%')) return false;
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  return name.size() < 2 || !is_hex(name[0]) || !is_hex(name[1]) ||
         (name.find('_') != std::string_view::npos && std::none_of(name.begin(), name.end(), is_small));
}

bool is_cmd_remark(std::string_view text) {
  if (text.starts_with('@')) text.remove_prefix(1);
  return text.starts_with("::") || equals_any_ignoring_case(text.substr(0, 4), {"rem ", "rem\t", "rem\n"}) ||
         equals_ignoring_case(text.substr(0, 9), "echo off\n");
}

namespace {

class cmd_reader : shell_reader {
 public:
  cmd_reader(std::string_view script, std::string_view name) : shell_reader(script, name) {}

  std::vector<shell_pipeline> read() {
    while (!rest_.empty()) {
      if (!has_word_ && pipelines_.back().empty() && is_cmd_remark(rest_))
        rest_.remove_prefix(rest_.find('\n'));
      if (starts_with_cmd_variable(rest_)) word_is_unknown_ = true;
      const char c = take();
      if (c == '\n' || (!cmd_quotes_ && is_one_of(c, "&|<>"))) {
        read_operator(c);
      } else if (c == '^' && !cmd_quotes_) {
        take_line_end();
        if (!rest_.empty()) add(take());
      } else {
        cmd_quotes_ = cmd_quotes_ != (c == '"');
        add(c);
      }
    }
    read_operator('\n');
    pipelines_.pop_back();
    return std::move(pipelines_);
  }

 private:
  void read_operator(char c) {
    add_backslashes(std::exchange(backslashes_, 0));
    if (program_quotes_) {
      refuse(c == '\n'
                 ? "a quote is never closed"
                 : "cmd would take a &, |, < or > here for its own, despite the quotes; put a ^ before it");
    }
    has_just_closed_ = cmd_quotes_ = false;
    if (c == '<' || c == '>') {
      const unsigned descriptor = take_descriptor(0);
      take_if('>');
      const bool is_unused = take_if('&') || (c == '<' && descriptor != 0);
      const role file = c == '<' ? role::input_file : role::other_file;
      expect(is_unused ? role::unused : file);
    } else if (c == '|') {
      end_command();
      command().is_fallback = take_if('|');
      command().input.from = input_kind::unknown;
    } else {
      end_pipeline();
    }
  }

  void add_backslashes(std::size_t count) {
    if (count > 0) word().append(count, '\\');
  }

  void add(char c) {
    const bool follows_quote = std::exchange(has_just_closed_, false);
    if (c == '\\') {
      ++backslashes_;
      return;
    }
    // Backslashes are themselves, unless a quote follows.
    const std::size_t slashes = std::exchange(backslashes_, 0);
    add_backslashes(c == '"' ? slashes / 2 : slashes);
    if (c == '"' && slashes % 2 == 0) {
      // Within quotes, two stand for one.
      word().append(follows_quote ? "\"" : "");
      word_is_quoted_ = true;
      has_just_closed_ = program_quotes_;
      program_quotes_ = !program_quotes_;
    } else if (!program_quotes_ && (c == ' ' || c == '\t')) {
      end_word();
    } else {
      word() += c;
    }
  }

  bool cmd_quotes_ = false;
  bool program_quotes_ = false;
  bool has_just_closed_ = false;
  std::size_t backslashes_ = 0;
};

}  // namespace

std::vector<shell_pipeline> read_cmd_script(std::string_view script, std::string_view name) {
  return cmd_reader(script, name).read();
}

}  // namespace cowrk::importers
