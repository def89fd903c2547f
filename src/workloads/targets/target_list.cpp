#include "workloads/targets/target_list.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "net/url.hpp"
#include "system/files.hpp"
#include "text/csv_reader.hpp"
#include "text/decoding.hpp"
#include "text/json_records.hpp"
#include "text/strings.hpp"
#include "wire/fields.hpp"

namespace cowrk::targets {
namespace {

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
  if (is_usual_method(first) || is_location(first) || first.find_first_of("/.?=") != std::string_view::npos ||
      net::with_implied_scheme(first) != first)
    return false;
  // One word in small letters, such as "login", is a path that lacks its slash.
  if (rest.empty())
    return to_lower(first) != first ||
           equals_any_ignoring_case(first, {"url", "urls", "uri", "path", "paths", "target", "targets"});
  while (!rest.empty()) {
    if (is_location(take_word(rest))) return false;
  }
  return true;
}

void refuse_other_formats(std::string_view line) {
  if (line.starts_with("curl ")) fail("this is a curl command; turn it into a test with cowrk import curl");
  if (line.find(" [") != std::string_view::npos && line.find("] \"") != std::string_view::npos)
    fail("this looks like an access log; turn it into a test with cowrk import log");
  const std::string_view key = trim(line.substr(0, line.find('=')));
  if (line.starts_with("[[") || (key != line && wire::is_token(key) && line.find(" = ") == key.size()))
    fail("this looks like a test file; run it with --config");
  if (line.starts_with("<?xml") || line.starts_with("<urlset"))
    fail("this is XML; list one URL on each line");
}

target parse_target(std::string_view words) {
  target parsed;
  std::string_view word = take_word(words);
  if (!is_location(word) && !trim(words).empty() && parse_number<double>(word)) {
    fail(
        "{} is a number, not a method; for times or weights, put a header such as at,url or weight,url on "
        "top",
        quote(word));
  }
  if (!is_location(word) && wire::is_token(word) && !trim(words).empty()) {
    parsed.set("method", word);
    word = take_word(words);
  }
  parsed.set("url", word);

  const std::string_view rest = unquoted(trim(words));
  if (rest.empty()) return parsed;
  if (!rest.starts_with('@') || rest.size() == 1) {
    fail(
        "unexpected {}; write a space in a URL as %20 and a body file as @FILE, and name other columns in a "
        "header",
        quote(rest));
  }
  parsed.body_file = unquoted(trim(rest.substr(1)));
  return parsed;
}

/// In vegeta's format, these follow their target. HOST:PORT is a target of its own.
bool is_header_line(std::string_view line) {
  const std::string_view name = line.substr(0, line.find(':'));
  const bool names_host = line.find('/') != std::string_view::npos ||
                          name.find('.') != std::string_view::npos || name == "localhost";
  return name != line && wire::is_token(name) && !is_location(line) &&
         !(names_host && net::with_implied_scheme(line) != line);
}

/// Whether the sign starts what could be another column. In a query, or before a name=value, it is the URL's
/// own.
bool may_divide(std::string_view location, char sign) {
  const std::size_t at = location.find(sign);
  return at < location.find('?') && (sign != ';' || location.find('=', at) == std::string_view::npos);
}

/// A table without a header would have its other columns sent as part of each path.
void refuse_unnamed_columns(const std::vector<target>& targets, std::string_view name) {
  for (const char sign : {',', ';', '|'}) {
    const auto has_sign = [&](const target& entry) { return entry.location.find(sign) != std::string::npos; };
    const auto divided = std::find_if(targets.begin(), targets.end(),
                                      [&](const target& entry) { return may_divide(entry.location, sign); });
    if (divided == targets.end() || !std::all_of(targets.begin(), targets.end(), has_sign)) continue;
    fail(
        "{0}:{1}: the '{2}' on every line may start a second column; name the columns on top, like "
        "url{2}weight, or put the "
        "URLs in double quotes",
        name, divided->line, sign);
  }
}

std::vector<target> parse_lines(std::string_view text, std::string_view name) {
  const char delimiter = delimiter_of(text);
  std::vector<target> targets;
  bool follows_target = false;
  bool is_plain_list = false;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::string_view typed = trim_cell(take_line(text));
    const std::string words = as_words(typed, delimiter);
    const std::string_view content = trim(std::string_view(words).substr(0, words.find(" #")));
    if (typed.empty()) follows_target = false;
    if (content.empty() || content.starts_with('#')) continue;
    try {
      if (targets.empty()) refuse_other_formats(typed);
      if (!targets.empty() && typed.starts_with('@')) {
        targets.back().set("body-file", unquoted(trim(typed.substr(1))));
      } else if (!targets.empty() && is_header_line(typed)) {
        if (!follows_target) fail("a header must follow its target, without an empty line between them");
        targets.back().set("header", typed);
      } else if (targets.empty() && is_title(content)) {
        print_diagnostic(fmt::format("note: {}:{}: skipping {} as a title\n", name, line, quote(content)));
      } else {
        targets.emplace_back(parse_target(content)).line = line;
        follows_target = true;
        is_plain_list =
            is_plain_list || typed.find('"') != std::string_view::npos || !targets.back().method.empty();
      }
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", name, line, problem.what());
    }
  }
  if (!is_plain_list && targets.size() > 1 && delimiter == csv_reader::no_delimiter)
    refuse_unnamed_columns(targets, name);
  return targets;
}

}  // namespace

std::vector<target> parse_targets(std::string_view text, std::string_view name) {
  std::optional<std::vector<target>> targets =
      looks_like_json(text) ? parse_json_targets(text, name) : parse_target_table(text, name);
  if (!targets) targets = parse_lines(text, name);
  if (targets->empty()) fail("{}: it lists no targets; write one on each line, like GET /path", name);
  return std::move(*targets);
}

}  // namespace cowrk::targets
