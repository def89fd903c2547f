// A script for bash: its quotes, redirections, here-documents and pipes.

#include <cstdlib>
#include <filesystem>
#include <map>
#include <utility>

#include "importers/importers.hpp"
#include "importers/shell_output.hpp"
#include "importers/shell_reader.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {

std::string_view leading_name(std::string_view text) {
  const auto fits = [](char c) { return is_alphanumeric(c) || c == '_'; };
  if (text.empty() || is_digit(text.front())) return {};
  return {text.begin(), std::find_if_not(text.begin(), text.end(), fits)};
}

bool is_assignment(std::string_view text) {
  const std::string_view name = leading_name(text);
  return !name.empty() && text.substr(name.size()).starts_with('=') && !to_lower(name).ends_with("_proxy");
}

namespace {

constexpr unsigned deepest_substitution = 8;

/// For a word that goes on with a *. In a header, a parameter or a URL it matches none, and bash leaves it as
/// it is.
bool may_match_files(std::string_view start) {
  const std::string folder(start.substr(0, start.rfind('/') + 1));
  std::error_code ignored;
  return start.find_first_of(":=@?") == std::string_view::npos &&
         (folder.empty() || std::filesystem::is_directory(folder, ignored));
}

/// Those that the script has given a value.
struct shell_variables {
  std::map<std::string, std::string, std::less<>> values;
  /// How many more bytes of them may be filled in.
  std::size_t allowance = 0;

  void assign(std::string_view word) {
    const std::string name(take_until(word, '='));
    values[name] = word;
  }
};

/// One whose lines are yet to come.
struct here_document {
  /// Its command's place in the script.
  std::size_t pipeline;
  std::size_t command;
  bool is_input;
  bool drops_tabs;
  std::string end_mark;
  bool is_literal = false;
};

class bash_reader : shell_reader {
 public:
  /// Within a command substitution, `closer` is the sign that ends it.
  bash_reader(std::string_view script, std::string_view name, shell_variables& variables,
              std::size_t line = 1, unsigned depth = 0, char closer = 0)
      : shell_reader(script, name, line), variables_(variables), depth_(depth), closer_(closer) {}

  std::vector<shell_pipeline> read() {
    if (depth_ > deepest_substitution) refuse("command substitutions are nested too deeply");
    while (closer_ == 0 ? !rest_.empty() : !take_if(closer_)) {
      if (rest_.empty()) refuse("a $( or a ` is never closed");
      if (depth_ == 0 && !has_word_ && rest_.starts_with("```")) {
        // A fence of Markdown was copied along.
        rest_.remove_prefix(rest_.find('\n'));
      } else if (rest_.starts_with("\xc2\xa0")) {
        rest_.remove_prefix(2);
        read_sign(' ');
      } else {
        read_sign(take());
      }
    }
    read_sign(';');
    if (!documents_.empty()) refuse("a here-document has no lines");
    pipelines_.pop_back();
    for (shell_pipeline& pipeline : pipelines_) connect(pipeline);
    return std::move(pipelines_);
  }

 private:
  static void connect(shell_pipeline& pipeline) {
    for (std::size_t i = 1; i < pipeline.size(); ++i) {
      if (pipeline[i].input.from == input_kind::inherited && !pipeline[i].is_fallback)
        pipeline[i].input = output_of(pipeline[i - 1]);
    }
  }

  void read_sign(char c) {
    if (is_one_of(c, " \t\n;&|<>")) {
      read_separator(c);
    } else if (c == '#' && !has_word_) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (c == '\\') {
      if (rest_.empty() || take_line_end()) return;
      word() += take();
      word_is_quoted_ = true;
    } else if (c == '\'' || c == '"' || (c == '$' && rest_.starts_with('\''))) {
      read_quoted(c);
    } else if (c == '~' && !has_word_ && rest_.starts_with('/')) {
      const char* const home = secure_getenv("HOME");
      word() += home != nullptr ? home : "~";
    } else if (c != '$' || !rest_.starts_with('"')) {
      if (c == '*' && role_ != role::input_text && !std::exchange(word_has_star_, true) &&
          may_match_files(word()))
        word_is_unknown_ = true;
      if (is_one_of(c, "{,.}")) braces_.push_back(word().size());
      add_expanded(c, false);
    }
  }

  void read_separator(char c) {
    const unsigned descriptor = c == '<' || c == '>' ? take_descriptor(c == '<' ? 0 : 1) : 1;
    finish_word();
    if (c == '<') {
      redirect_input(descriptor == 0);
    } else if (c == '>' || (c == '&' && take_if('>'))) {
      redirect_output(descriptor == 1);
    } else if (c == '|') {
      if (assigned_ > 0) refuse("a variable is set within a pipe; set it on a line of its own");
      end_command();
      command().is_fallback = take_if('|');
      take_if('&');
    } else if (c == '\n') {
      // A line that ends in a pipe goes on.
      const shell_pipeline& open = pipelines_.back();
      if (open.size() < 2 || !open.back().words.empty()) finish_pipeline(true);
      for (const here_document& each : std::exchange(documents_, {})) read_document(each);
    } else if (c == ';' || c == '&') {
      finish_pipeline(c == '&' ? take_if('&')
                               : assigned_ > 0 || rest_.starts_with(' ') || rest_.starts_with('\n'));
    }
  }

  void finish_pipeline(bool next_may_assign) {
    if (std::exchange(may_assign_, next_may_assign) && depth_ == 0 && pipelines_.back().size() == 1)
      take_assignments(pipelines_.back().front());
    assigned_ = 0;
    end_pipeline();
  }

  /// Leaves the command without words, if it only sets variables.
  void take_assignments(shell_command& from) {
    if (from.has_expansion || from.words.empty()) return;
    if (from.words.front() == "export") {
      const auto is_plain = [](const std::string& word) { return is_assignment(word + '='); };
      if (!std::ranges::all_of(from.words, is_plain)) return;
      for (const std::string& word : from.words) {
        if (is_assignment(word)) variables_.assign(word);
      }
    } else if (assigned_ < from.words.size()) {
      return;
    }
    from.words.clear();
  }

  void redirect_output(bool is_output) {
    if (rest_.starts_with('(')) refuse("cowrk runs nothing, so it cannot know what >(...) does; name a file");
    const bool appends = take_if('>');
    const bool copies = !appends && !take_if('|') && take_if('&');
    if (is_output) command().redirects_output = true;
    const role file = is_output && !appends ? role::output_file : role::other_file;
    expect(copies ? role::unused : file);
  }

  void finish_word() {
    if (has_word_ && role_ == role::end_mark) {
      documents_.back().end_mark = word();
      documents_.back().is_literal = word_is_quoted_;
    }
    // A message about a file that is not there would show the variable's value.
    if (std::exchange(word_has_variable_, false) && role_ == role::input_file && !is_regular_file(word()))
      word_is_unknown_ = true;
    if (has_word_ && role_ == role::argument) read_argument(command().words);
    if (!braces_.empty() && role_ == role::argument) expand_braces();
    braces_.clear();
    word_has_star_ = false;
    end_word();
  }

  void read_argument(const std::vector<std::string>& earlier) {
    // Each assignment of a line sees those before it.
    if (may_assign_ && depth_ == 0 && pipelines_.back().size() == 1 && earlier.size() == assigned_ &&
        is_assignment(word())) {
      variables_.assign(word());
      ++assigned_;
      braces_.clear();
    }
    // Where curl saves the response need not be known.
    if (word_is_unknown_ && word_is_quoted_ && !earlier.empty() && names_curl(earlier.front()) &&
        (earlier.back() == "-o" || earlier.back() == "--output")) {
      word() = marked_variable("OUTPUT");
      word_is_unknown_ = false;
      braces_.clear();
    }
  }

  /// One list, such as {a,b}, makes a word of each item. Whatever else bash does with braces is unknown.
  void expand_braces() {
    const std::string text = word();
    const auto is = [&](char sign) { return [&text, sign](std::size_t at) { return text[at] == sign; }; };
    const auto open = std::find_if(braces_.begin(), braces_.end(), is('{'));
    const auto close = std::find_if(braces_.rbegin(), braces_.rend(), is('}')).base();
    if (open >= close) return;
    const bool has_dots =
        std::any_of(open, close, [&](std::size_t at) { return text.compare(at, 2, "..") == 0; });
    const bool is_list = std::any_of(open, close, is(','));
    if (has_dots || (is_list && std::count_if(open, close,
                                              [&](std::size_t at) { return is_one_of(text[at], "{}"); }) > 2))
      word_is_unknown_ = true;
    if (is_list && text.size() * braces_.size() > longest_expansion) word_is_unknown_ = true;
    if (word_is_unknown_ || !is_list) return;
    const std::string after = text.substr(*(close - 1) + 1);
    std::size_t start = *open + 1;
    for (auto sign = open + 1; sign != close; ++sign) {
      if (text[*sign] == '.') continue;
      word().assign(text, 0, *open).append(text, start, *sign - start) += after;
      end_word();
      start = *sign + 1;
    }
  }

  void redirect_input(bool is_input) {
    if (rest_.starts_with('('))
      refuse("cowrk runs nothing, so it cannot know what <(...) gives; name a file");
    const auto if_input = [&](role wanted) { return is_input ? wanted : role::unused; };
    command();
    if (take_if('&')) {
      if (is_input) command().input.from = input_kind::unknown;
      expect(role::unused);
    } else if (!take_if('<')) {
      take_if('>');
      expect(if_input(role::input_file));
    } else if (take_if('<')) {
      expect(if_input(role::input_text));
    } else {
      expect(role::end_mark);
      documents_.push_back({pipelines_.size() - 1, pipelines_.back().size() - 1, is_input, take_if('-')});
    }
  }

  void read_document(const here_document& document) {
    const std::size_t first_line = line_;
    std::string text;
    bool goes_on = false;
    while (true) {
      if (rest_.empty()) refuse("a here-document never ends; its last line must be its mark alone");
      std::string_view line = take_until(rest_, '\n');
      ++line_;
      if (!goes_on) {
        if (document.drops_tabs) line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
        if (line == document.end_mark) break;
      }
      text.append(line) += '\n';
      const std::size_t last_backslashes = line.size() - (line.find_last_not_of('\\') + 1);
      goes_on = !document.is_literal && last_backslashes % 2 == 1;
    }
    if (!document.is_input) return;
    shell_command& owner = pipelines_[document.pipeline][document.command];
    shell_input& input = owner.input;
    if (input.from != input_kind::inherited) refuse("this command has two standard inputs; keep one");
    input = {input_kind::text, text};
    if (document.is_literal) return;
    bash_reader lines(text, name_, variables_, first_line, depth_);
    while (!lines.rest_.empty()) lines.add_from_double_quotes("$`\\\n");
    input = {lines.word_is_unknown_ ? input_kind::unknown : input_kind::text, lines.word()};
    const std::vector<std::string>& files = lines.command().read;
    owner.read.insert(owner.read.end(), files.begin(), files.end());
  }

  /// `kind` is the quote, or "$" for $'...'.
  void read_quoted(char kind) {
    word();
    word_is_quoted_ = true;
    if (kind == '$') take();
    while (!take_if(kind == '"' ? '"' : '\'')) {
      if (rest_.empty()) refuse("a quote is never closed");
      if (kind == '"') {
        add_from_double_quotes("$`\"\\\n");
      } else if (const char c = take(); c == '\\' && kind == '$' && !rest_.empty()) {
        word() += take_escape(rest_);
      } else {
        word() += c;
      }
    }
  }

  void add_from_double_quotes(std::string_view escapable) {
    const char c = take();
    if (c != '\\' || rest_.empty() || !is_one_of(rest_.front(), escapable)) {
      add_expanded(c, true);
    } else if (!take_if('\n')) {
      word() += take();
    }
  }

  void add_expanded(char c, bool is_quoted) {
    std::optional<std::string> text;
    if (c == '`' || (c == '$' && take_if('('))) {
      if (c == '$' && rest_.starts_with('('))
        refuse("a shell would expand $((...)) here; write the value itself");
      text = substitute(c == '`' ? '`' : ')');
    } else if (c == '$' && !rest_.empty() &&
               (is_alphanumeric(rest_.front()) || is_one_of(rest_.front(), "{_$?@*#!"))) {
      text = take_variable(is_quoted);
    } else {
      word() += c;
      return;
    }
    // Without quotes, bash would go on to split it, or to look for files that match it.
    const bool stays_whole = text && (is_quoted || role_ == role::input_text || is_one_word(*text));
    word_is_unknown_ = word_is_unknown_ || !stays_whole || word().size() + text->size() > longest_expansion;
    word() += word_is_unknown_ ? "" : *text;
  }

  static bool is_one_word(std::string_view text) {
    return !text.empty() && text.find_first_of(" \t\n*") == std::string_view::npos;
  }

  /// What $NAME or ${NAME} stands for, if that can be known.
  std::optional<std::string> take_variable(bool is_quoted) {
    const bool has_braces = take_if('{');
    const std::string variable(leading_name(rest_));
    rest_.remove_prefix(variable.size());
    if (variable.empty() || (has_braces && !take_if('}'))) return std::nullopt;
    if (const auto own = variables_.values.find(variable); own != variables_.values.end()) {
      if (own->second.size() > variables_.allowance)
        refuse("the copies of the script's variables make too large a test; put long text in a file");
      variables_.allowance -= own->second.size();
      return own->second;
    }
    const char* const value = secure_getenv(variable.c_str());
    if (value == nullptr) return std::nullopt;
    word_has_variable_ = true;
    if (role_ != role::argument && role_ != role::input_text) return value;
    // curl would drop an empty header, take a leading @ for a file's name, and may remove line breaks.
    const std::string_view text = value;
    if (text.empty() || text.starts_with('@') || !is_field_value(text) ||
        (!is_quoted && role_ == role::argument && !is_one_word(text)))
      return std::nullopt;
    return marked_variable(variable);
  }

  /// Reads up to `closer`, and gives what those commands would print, if that can be known.
  std::optional<std::string> substitute(char closer) {
    bash_reader inner(rest_, name_, variables_, line_, depth_ + 1, closer);
    const std::vector<shell_pipeline> pipelines = inner.read();
    rest_ = inner.rest_;
    line_ = inner.line_;
    for (const shell_pipeline& pipeline : pipelines) {
      for (const shell_command& each : pipeline) {
        if (may_run_curl(each)) {
          command();
          refuse(
              "a shell would expand curl's output here, and cowrk runs nothing; give that command its own "
              "line");
        }
        command().read.insert(command().read.end(), each.read.begin(), each.read.end());
      }
    }
    if (pipelines.size() != 1 || pipelines[0].back().is_fallback) return std::nullopt;
    // $(<FILE) is short for $(cat FILE).
    const shell_command& last = pipelines[0].back();
    shell_input output = last.words.empty() ? last.input : output_of(last);
    if (output.from == input_kind::file && is_regular_file(output.value)) {
      command().read.push_back(output.value);
      output = {input_kind::text, read_regular_file(output.value)};
    }
    if (output.from != input_kind::text) return std::nullopt;
    std::erase(output.value, '\0');
    output.value.erase(output.value.find_last_not_of('\n') + 1);
    return output.value;
  }

  shell_variables& variables_;
  unsigned depth_;
  char closer_;
  /// Not right after a & or a ; within a word, where NAME=VALUE is more likely the rest of a URL.
  bool may_assign_ = true;
  /// How many assignments the command starts with.
  std::size_t assigned_ = 0;
  bool word_has_variable_ = false;
  /// The first one settles whether the word can match files.
  bool word_has_star_ = false;
  std::vector<here_document> documents_;
  /// Where the word has braces, commas and dots that are not in quotes.
  std::vector<std::size_t> braces_;
};

}  // namespace

std::vector<shell_pipeline> read_bash_script(std::string_view script, std::string_view name) {
  shell_variables variables{.allowance = 2 * longest_expansion + 64 * script.size()};
  return bash_reader(script, name, variables).read();
}

}  // namespace cowrk::importers
