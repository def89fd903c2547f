#include "cli/manual.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/modules.hpp"
#include "core/text.hpp"

namespace cowrk::cli {
namespace {

std::string spelling(const flag& entry) {
  std::string text =
      (entry.letter != 0 ? fmt::format("-{}, ", entry.letter) : "") + fmt::format("--{}", entry.name);
  if (entry.has(flag::optional_value)) return fmt::format("{}[={}]", text, entry.value_name);
  return entry.value_name.empty() ? text : fmt::format("{} {}", text, entry.value_name);
}

std::string help(const command& syntax) {
  std::string text = fmt::format("{}: {}\n\n", syntax.name, syntax.summary);
  for (const std::string_view& line : syntax.usage) {
    text += fmt::format("{:7}{} {}\n", &line == syntax.usage.data() ? "Usage:" : "", syntax.name, line);
  }
  for (const flag_group& group : syntax.groups) {
    text += fmt::format("\n{}:\n", group.title);
    for (const flag& entry : group.flags) {
      const std::string left = (entry.letter != 0 ? "  " : "      ") + spelling(entry);
      text += left.size() < 34 ? fmt::format("{:34}{}\n", left, entry.help)
                               : fmt::format("{}\n{:34}{}\n", left, "", entry.help);
    }
  }
  return text;
}

std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '-' ? std::string_view("\\-") : std::string_view(&c, 1);
  return escaped;
}

std::string man_page(const command& syntax) {
  std::string text = fmt::format(".TH {0} 1 \"\" \"cowrk {1}\"\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n",
                                 roff(syntax.name), COWRK_VERSION, roff(syntax.summary));
  for (const std::string_view line : syntax.usage)
    text += fmt::format(".B {}\n{}\n.br\n", roff(syntax.name), roff(line));
  text += ".SH OPTIONS\nCounts take k, M and G. Times take us, ms, s, m and h, and are seconds when bare.\n";
  for (const flag_group& group : syntax.groups) {
    text += fmt::format(".SS {}\n", roff(group.title));
    for (const flag& entry : group.flags)
      text += fmt::format(".TP\n.B {}\n\\&{}\n", roff(spelling(entry)), roff(entry.help));
  }
  return text + ".SH SEE ALSO\nThe manual is installed in share/doc/cowrk.\n";
}

std::string bash_completion(const command& syntax) {
  std::string names;
  std::string cases;
  for (const flag_group& group : syntax.groups) {
    for (const flag& entry : group.flags) {
      names += fmt::format(" --{}", entry.name);
      if (entry.value_name.empty() || entry.has(flag::optional_value)) continue;
      std::string choices(entry.name == "executor" ? "auto|uring|uring-nb|epoll|poll|select"
                                                   : entry.value_name);
      const bool has_choices = choices.find('|') != std::string::npos;
      std::replace(choices.begin(), choices.end(), '|', ' ');
      cases += fmt::format("    {}--{}) words='{}' ;;\n",
                           entry.letter != 0 ? fmt::format("-{}|", entry.letter) : "", entry.name,
                           has_choices ? choices : "");
    }
  }
  return fmt::format(R"(_{0}() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  [[ $COMP_CWORD == 1 ]] && words='{1}'
  [[ $current == -* ]] && words='{2}'
  case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{3}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _{0} {0}
)",
                     syntax.name, join({syntax.verbs.begin(), syntax.verbs.end()}, " "), trim(names), cases);
}

}  // namespace

flag_group manual_flags() {
  return {"Help",
          {{"help", 'h', "", "Print this help", flag::from_wrk},
           {"version", 'v', "", "Print the version", flag::from_wrk},
           {"man-page", 0, "", "Print the man page"},
           {"bash-completion", 0, "", "Print the completion script for bash"}}};
}

bool answer_manual_flags(const command& syntax, const arguments& given) {
  if (given.has("version"))
    print_output(fmt::format("{} {}\nFeatures: {}\n", syntax.name, COWRK_VERSION, describe_modules()));
  if (given.has("help")) {
    print_output(help(syntax));
  } else if (given.has("man-page")) {
    print_output(man_page(syntax));
  } else if (given.has("bash-completion")) {
    print_output(bash_completion(syntax));
  } else {
    // wrk goes on to run after printing its version.
    return given.has("version") && given.operands.empty();
  }
  return true;
}

}  // namespace cowrk::cli
