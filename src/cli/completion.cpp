#include "cli/completion.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

std::vector<flag> flags_of(const command& syntax) {
  std::vector<flag> all;
  for (const flag_group& group : syntax.groups) all.insert(all.end(), group.flags.begin(), group.flags.end());
  return all;
}

bool needs_value(const flag& entry) { return !entry.value_name.empty() && !entry.has(flag::optional_value); }

/// The values that a flag takes, between spaces. Empty if it takes any.
std::string choices_of(const flag& entry) {
  std::string choices(entry.choices);
  if (choices.find('|') == std::string::npos) return "";
  std::replace(choices.begin(), choices.end(), '|', ' ');
  return choices;
}

std::string verbs_of(const command& syntax) { return join({syntax.verbs.begin(), syntax.verbs.end()}, " "); }

/// "merge" for "cowrk merge". Empty for a program.
std::string_view subcommand_of(const command& syntax) {
  const std::size_t space = syntax.name.find(' ');
  return space == std::string_view::npos ? "" : syntax.name.substr(space + 1);
}

/// The branches of a shell's `case` on the first word. The program's own comes last, and takes any word.
std::string branches(const std::vector<const command*>& family, std::string (*body)(const command&)) {
  std::string text;
  for (std::size_t i = 1; i < family.size(); ++i)
    text += fmt::format("    {})\n{}      ;;\n", subcommand_of(*family[i]), body(*family[i]));
  return text + fmt::format("    *)\n{}      ;;\n", body(*family.front()));
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string bash_branch(const command& syntax) {
  std::string names;
  std::string cases;
  for (const flag& entry : flags_of(syntax)) {
    names += fmt::format(" --{}", entry.name);
    if (!needs_value(entry)) continue;
    cases += fmt::format("        {}--{}) words='{}' ;;\n",
                         entry.letter != 0 ? fmt::format("-{}|", entry.letter) : "", entry.name,
                         choices_of(entry));
  }
  return fmt::format(R"(      [[ $COMP_CWORD == {} ]] && words='{}'
      [[ $current == -* ]] && words='{}'
      case $previous in
{}      esac
)",
                     subcommand_of(syntax).empty() ? 1 : 2, verbs_of(syntax), trim(names), cases);
}

std::string zsh_branch(const command& syntax) {
  std::string text = subcommand_of(syntax).empty() ? "" : "      shift words; ((CURRENT--))\n";
  text += "      _arguments -s -S \\\n";
  for (const flag& entry : flags_of(syntax)) {
    std::string rest = fmt::format("[{}]", with_backslashes(entry.help, "\"$`[]"));
    if (needs_value(entry)) {
      const std::string choices = choices_of(entry);
      rest += choices.empty() ? ":value:_files" : fmt::format(":value:({})", choices);
    }
    text += fmt::format("        \"*--{}{}{}\" \\\n", entry.name, needs_value(entry) ? "=" : "", rest);
    if (entry.letter != 0)
      text += fmt::format("        \"*-{}{}{}\" \\\n", entry.letter, needs_value(entry) ? "+" : "", rest);
  }
  if (!syntax.verbs.empty()) text += fmt::format("        '1:command:({})' \\\n", verbs_of(syntax));
  return text + "        '*:file:_files'\n";
}

}  // namespace

std::string bash_completion(const std::vector<const command*>& family) {
  return fmt::format(R"(_{0}() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  # bash splits --flag=value into three words.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $current == = ]] && current=
  case ${{COMP_WORDS[COMP_CWORD > 1]}} in
{1}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _{0} {0}
)",
                     family.front()->name, branches(family, bash_branch));
}

std::string zsh_completion(const std::vector<const command*>& family) {
  return fmt::format("#compdef {}\n\n  case $words[$((CURRENT > 2 ? 2 : 1))] in\n{}  esac\n",
                     family.front()->name, branches(family, zsh_branch));
}

std::string fish_completion(const std::vector<const command*>& family) {
  const command& program = *family.front();
  std::string text;
  for (const command* syntax : family) {
    std::string start = fmt::format("complete -c {}", program.name);
    if (syntax != &program) {
      start += fmt::format(" -n '__fish_seen_subcommand_from {}'", subcommand_of(*syntax));
    } else if (family.size() > 1) {
      start += fmt::format(" -n 'not __fish_seen_subcommand_from {}'", verbs_of(program));
    }
    if (!syntax->verbs.empty()) {
      text += fmt::format("{} -n 'test (count (commandline -opc)) = {}' -a '{}'\n", start,
                          syntax == &program ? 1 : 2, verbs_of(*syntax));
    }
    for (const flag& entry : flags_of(*syntax)) {
      text += fmt::format("{} -l {} -d '{}'", start, entry.name, with_backslashes(entry.help, "'\\"));
      if (entry.letter != 0) text += fmt::format(" -s {}", entry.letter);
      const std::string choices = choices_of(entry);
      if (needs_value(entry)) text += choices.empty() ? " -r" : fmt::format(" -x -a '{}'", choices);
      text += '\n';
    }
  }
  return text;
}

}  // namespace cowrk::cli
