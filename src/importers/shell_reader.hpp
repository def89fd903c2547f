#pragma once

#include <cstdint>

#include "importers/shell_words.hpp"

namespace cowrk::importers {

/// Each line of the script ends in a line feed.
std::vector<shell_pipeline> read_bash_script(std::string_view script, std::string_view name);
std::vector<shell_pipeline> read_cmd_script(std::string_view script, std::string_view name);

/// The name of a variable that starts `text`; empty if there is none.
std::string_view leading_name(std::string_view text);
/// Whether it starts with bash's NAME=. curl reads its proxy from variables by itself, so those do not count.
bool is_assignment(std::string_view text);
/// Such as "%TOKEN%", but not the "%C3%" of a URL.
bool starts_with_cmd_variable(std::string_view text);
/// Whether it starts with REM, :: or @echo off.
bool is_cmd_remark(std::string_view text);

inline bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

/// What the readers of both shells do: they take signs from a script, and gather words into commands.
class shell_reader {
 protected:
  /// What a word is for. All but the first follow a redirection's sign. An `other_file` is one that is added
  /// to, or that gets another stream than standard output.
  enum class role : std::uint8_t {
    argument,
    input_file,
    input_text,
    end_mark,
    output_file,
    other_file,
    unused
  };

  shell_reader(std::string_view script, std::string_view name, std::size_t line = 1)
      : rest_(script), name_(name), line_(line) {}

  char take();
  bool take_if(char wanted) { return rest_.starts_with(wanted) && take() == wanted; }
  /// Skips blanks up to a line break, which editors and web pages leave behind a continuation sign.
  bool take_line_end();

  /// The command that is being read.
  shell_command& command();
  /// The word that is being read. This begins one, if need be.
  std::string& word();
  void end_word();
  /// Takes back a word of digits that stands right before a redirection, and gives its number.
  unsigned take_descriptor(unsigned usual);
  /// Ends the word, and says what the next one is for.
  void expect(role next);
  void end_command();
  void end_pipeline();
  [[noreturn]] void refuse(std::string_view problem) const;

  std::string_view rest_;
  std::string_view name_;
  std::size_t line_;
  std::vector<shell_pipeline> pipelines_{1};

  bool has_word_ = false;
  bool word_is_quoted_ = false;
  bool word_is_unknown_ = false;
  role role_ = role::argument;

 private:
  std::string word_;
  bool has_command_ = false;
  std::size_t command_line_ = line_;
};

}  // namespace cowrk::importers
