#include "workloads/targets/target_list.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "net/url.hpp"
#include "wire/fields.hpp"
#include "workloads/targets/csv_reader.hpp"
#include "workloads/targets/text_file.hpp"

namespace cowrk::targets {
namespace {

bool is_usual_method(std::string_view word) {
  return equals_any_ignoring_case(word,
                                  {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"});
}

bool is_location(std::string_view word) { return word.starts_with('/') || net::is_absolute_url(word); }

/// A spreadsheet puts a comma or a semicolon right after the method, where no target can have one.
char delimiter_of(std::string_view text) {
  for (int i = 0; i < 100 && !text.empty(); ++i) {
    std::string_view line = trim_cell(take_line(text));
    if (line.starts_with('"')) line.remove_prefix(1);
    const std::size_t end = line.find_first_of(",;");
    if (end == std::string_view::npos) continue;
    if (is_usual_method(trim(line.substr(0, std::min(end, line.find('"')))))) return line[end];
  }
  return csv_reader::no_delimiter;
}

std::string_view unquoted(std::string_view word) {
  const bool quoted =
      word.size() > 1 && word.front() == word.back() && (word.front() == '"' || word.front() == '\'');
  return quoted ? word.substr(1, word.size() - 2) : word;
}

/// The line as words that blanks separate, without a spreadsheet's quotes and delimiters.
std::string as_words(std::string_view line, char delimiter) {
  csv_reader reader(line, delimiter == csv_reader::no_delimiter && line.starts_with('"') ? '\t' : delimiter);
  if (!reader.next()) return {};
  std::string words = reader.problem().empty() ? join(reader.cells(), " ") : std::string(line);
  std::replace(words.begin(), words.end(), '\t', ' ');
  std::size_t kept = 0;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const bool is_no_break_space = words[at] == '\xc2' && words[at + 1] == '\xa0';
    words[kept++] = is_no_break_space ? ' ' : words[at];
    if (is_no_break_space) ++at;
  }
  words.resize(kept);
  return words;
}

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  return unquoted(take_until(text, ' '));
}

/// Whether the line is prose or column names, rather than a target with a mistake in it.
bool is_title(std::string_view words) {
  std::string_view rest = words;
  const std::string_view first = take_word(rest);
  if (is_usual_method(first) || first.find('/') != std::string_view::npos) return false;
  while (!rest.empty()) {
    if (is_location(take_word(rest))) return false;
  }
  return true;
}

target parse_target(std::string_view words) {
  target parsed;
  std::string_view word = take_word(words);
  if (!is_location(word) && wire::is_token(word) && !trim(words).empty()) {
    parsed.method = word;
    const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
    if (is_usual_method(word)) {
      for (char& c : parsed.method) c = is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c;
    } else if (std::any_of(word.begin(), word.end(), is_lower)) {
      fail("{} is not a method; write an unusual one in capitals, or start a comment with #", quote(word));
    }
    word = take_word(words);
  }
  if (!is_location(word))
    fail("{} is not a URL or a path; start it with / or http://", quote(net::mask_password(word)));
  if (std::any_of(word.begin(), word.end(), is_control)) fail("the target holds a control character");
  parsed.location = word;

  const std::string_view rest = unquoted(trim(words));
  if (rest.empty()) return parsed;
  if (!rest.starts_with('@') || rest.size() == 1) {
    fail("unexpected {}; write a space in a URL as %20, and a body file as @FILE", quote(rest));
  }
  parsed.body_file = unquoted(trim(rest.substr(1)));
  return parsed;
}

}  // namespace

std::vector<target> parse_targets(std::string bytes, std::string_view name) {
  const std::string text = decode_text(std::move(bytes), name);
  const char delimiter = delimiter_of(text);
  std::vector<target> targets;
  std::string_view rest = text;
  for (std::size_t line = 1; !rest.empty(); ++line) {
    const std::string words = as_words(trim_cell(take_line(rest)), delimiter);
    const std::string_view content = trim(std::string_view(words).substr(0, words.find(" #")));
    if (content.empty() || content.starts_with('#')) continue;
    if (targets.empty() && is_title(content)) {
      print_diagnostic(fmt::format("note: {}:{}: skipping {} as a title\n", name, line, quote(content)));
      continue;
    }
    try {
      targets.push_back(parse_target(content));
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", name, line, problem.what());
    }
    targets.back().line = line;
  }
  if (targets.empty()) fail("{}: it lists no targets; write one on each line, like GET /path", name);
  return targets;
}

}  // namespace cowrk::targets
