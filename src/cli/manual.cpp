#include "cli/manual.hpp"

#include <algorithm>

#include "cli/completion.hpp"
#include "system/files.hpp"
#include "system/modules.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

std::vector<const command*> family_of(const command& syntax) {
  return syntax.family != nullptr ? syntax.family() : std::vector{&syntax};
}

std::string spelling(const flag& entry) {
  std::string text =
      (entry.letter != 0 ? fmt::format("-{}, ", entry.letter) : "") + fmt::format("--{}", entry.name);
  if (entry.has(flag::optional_value)) return fmt::format("{}[={}]", text, entry.value_name);
  return entry.value_name.empty() ? text : fmt::format("{} {}", text, entry.value_name);
}

std::string usage_lines(const command& syntax) {
  std::string text = fmt::format("{}: {}\n\n", syntax.name, syntax.summary);
  for (const std::string_view& line : syntax.usage) {
    text += fmt::format("{:7}{} {}\n", &line == syntax.usage.data() ? "Usage:" : "", syntax.name, line);
  }
  return text;
}

std::string help_line(const flag& entry) {
  const std::string left = (entry.letter != 0 ? "  " : "      ") + spelling(entry);
  return left.size() < 34 ? fmt::format("{:34}{}\n", left, entry.help)
                          : fmt::format("{}\n{:34}{}\n", left, "", entry.help);
}

std::string help(const command& syntax) {
  std::string text = usage_lines(syntax);
  for (const flag_group& group : syntax.groups) {
    text += fmt::format("\n{}:\n", group.title);
    for (const flag& entry : group.flags) text += help_line(entry);
  }
  return text;
}

/// It fits 24 lines of 80 columns.
std::string short_help(const command& syntax) {
  std::string text = usage_lines(syntax) + "\n";
  for (const auto& [name, words] : syntax.about.common_flags) {
    const flag& entry = *syntax.find(name);
    text += fmt::format("{:30}{}\n", (entry.letter != 0 ? "  " : "      ") + spelling(entry), words);
  }
  return text + fmt::format("\n{} --help lists every flag.\n", syntax.name);
}

std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    // Otherwise these are typeset, and an example cannot be pasted.
    switch (c) {
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string page_name(const command& syntax) {
  std::string name(syntax.name);
  std::replace(name.begin(), name.end(), ' ', '-');
  return roff(name);
}

std::string man_page(const command& syntax) {
  std::string text = fmt::format(".TH {0} 1 \"\" \"cowrk {1}\"\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n",
                                 page_name(syntax), COWRK_VERSION, roff(syntax.summary));
  for (const std::string_view line : syntax.usage)
    text += fmt::format(".B {}\n{}\n.br\n", roff(syntax.name), roff(line));
  text += fmt::format(".SH DESCRIPTION\n{}\n", roff(syntax.about.description));
  text += ".SH OPTIONS\nCounts take k, M and G. Times take us, ms, s, m and h, and are seconds when bare.\n";
  for (const flag_group& group : syntax.groups) {
    text += fmt::format(".SS {}\n", roff(group.title));
    for (const flag& entry : group.flags)
      text += fmt::format(".TP\n.B {}\n\\&{}\n", roff(spelling(entry)), roff(entry.help));
  }
  text += ".SH EXIT STATUS\n";
  for (const auto& [code, meaning] : syntax.about.exit_codes)
    text += fmt::format(".TP\n.B {}\n{}\n", code, roff(meaning));
  text += ".SH EXAMPLES\n";
  for (const auto& [purpose, line] : syntax.about.examples)
    text += fmt::format(".PP\n{}\n.IP\n.EX\n{}\n.EE\n", roff(purpose), roff(line));
  text += ".SH SEE ALSO\n";
  for (const command* relative : family_of(syntax)) {
    if (relative != &syntax) text += fmt::format(".BR {} (1)\n", page_name(*relative));
  }
  return text +
         ".PP\nThe manual and the examples are in /usr/share/doc/cowrk, or in share/doc/cowrk under another "
         "prefix.\n";
}

}  // namespace

flag_group manual_flags() {
  flag_group group{"Help",
                   {{"usage", 'h', "", "Print the common flags"},
                    {"help", 0, "", "Print this help", flag::from_wrk},
                    {"version", 'v', "", "Print the version", flag::from_wrk},
                    {"man-page", 0, "", "Print the man page"},
                    {"bash-completion", 0, "", "Print the completion script for bash"},
                    {"zsh-completion", 0, "", "Print the completion script for zsh"},
                    {"fish-completion", 0, "", "Print the completion script for fish"}}};
  for (flag& entry : group.flags) entry.refused = {barred::in_test_file};
  return group;
}

bool answer_manual_flags(const command& syntax, const arguments& given) {
  if (given.has("version"))
    print_output(fmt::format("{} {}\nFeatures: {}\n", syntax.name, COWRK_VERSION, describe_modules()));
  if (given.has("help")) {
    print_output(help(syntax));
  } else if (given.has("usage")) {
    print_output(short_help(syntax));
  } else if (given.has("man-page")) {
    print_output(man_page(syntax));
  } else if (given.has("bash-completion")) {
    print_output(bash_completion(family_of(syntax)));
  } else if (given.has("zsh-completion")) {
    print_output(zsh_completion(family_of(syntax)));
  } else if (given.has("fish-completion")) {
    print_output(fish_completion(family_of(syntax)));
  } else {
    // wrk goes on to run after printing its version.
    return given.has("version") && given.operands.empty();
  }
  return true;
}

}  // namespace cowrk::cli
