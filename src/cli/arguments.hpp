#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cli/flag.hpp"
#include "core/errors.hpp"
#include "text/variables.hpp"

namespace cowrk::cli {

struct flag_group {
  std::string_view title;
  std::vector<flag> flags;
};

/// What the short help and the man page say besides the flags.
struct guide {
  struct example {
    std::string_view purpose;
    std::string_view line;
  };

  std::string_view description;
  std::vector<example> examples;
  std::vector<std::pair<int, std::string_view>> exit_codes;
  /// The flags that -h shows, each with a few words.
  std::vector<std::pair<std::string_view, std::string_view>> common_flags;
};

/// A program's command line. Help, the man page and shell completion are all made from it.
struct command {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> usage;
  std::vector<flag_group> groups;
  guide about;
  /// Words that may come first.
  std::vector<std::string_view> verbs;
  /// Flags of other programs, each with what to write here.
  std::map<std::string_view, std::string_view> habits;
  /// The program and then its subcommands, if it has any.
  std::vector<const command*> (*family)() = nullptr;

  [[nodiscard]] const flag* find(std::string_view flag_name) const;
  [[nodiscard]] std::vector<const flag*> all_flags() const;
  [[nodiscard]] std::vector<std::string_view> flag_names() const;
};

struct test_file;

/// Pairs of a flag's name and a path.
using named_files = std::vector<std::pair<std::string, std::string>>;

/// The flags that were given, by long name, as text.
class arguments {
 public:
  /// Throws a setup_error for an unknown flag or a missing value. `syntax` must outlive this.
  arguments(const command& syntax, const std::vector<std::string>& words);

  std::map<std::string, std::vector<std::string>, std::less<>> flags;
  std::vector<std::string> operands;
  /// Null without --config.
  std::shared_ptr<const test_file> config;
  /// The flags that were typed or swept, and the names of such headers in lower case, each with its colon.
  std::set<std::string, std::less<>> typed;
  /// "FILE:LINE", for each flag that came from there.
  std::map<std::string, std::string, std::less<>> places;
  /// Files whose lines have taken their place among the values.
  named_files expanded_files;
  variables vars;
  /// Where the load goes, if a flag says so. The first operand may then be a path.
  std::string server_url;
  /// The one that cowrk has picked for a server that it starts, or zero.
  std::uint16_t server_port = 0;
  /// As they were before their placeholders were filled in, since a sweep may change a variable.
  std::map<std::string, std::vector<std::string>, std::less<>> unfilled;

  [[nodiscard]] bool has(std::string_view name) const { return flags.contains(name); }
  [[nodiscard]] const std::vector<std::string>& all(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const { return has(name) ? all(name).back() : ""; }

  /// The declarations of the flags that were given, in the order of the help.
  [[nodiscard]] std::vector<const flag*> entries() const;

  /// The first given flag that has the trait. Null if none has.
  template <class Trait>
  [[nodiscard]] const flag* first_with(Trait trait) const {
    for (const flag* entry : entries()) {
      if (entry->has(trait)) return entry;
    }
    return nullptr;
  }
  template <class Trait>
  [[nodiscard]] bool has_any(Trait trait) const {
    return first_with(trait) != nullptr;
  }

  /// Calls `use` with each value of the flag. A setup_error from it gets the flag's name in front.
  template <class Use>
  void each(std::string_view name, Use use) const {
    try {
      for (const std::string& value : all(name)) use(value);
    } catch (const setup_error& problem) {
      const auto place = places.find(name);
      fail("{}{}: {}", place != places.end() ? place->second + ": " : "--", name, problem.what());
    }
  }

  /// Sets `into` to the parsed value, if the flag was given.
  template <class Target, class Parse>
  void read(std::string_view name, Target& into, Parse parse) const {
    each(name, [&](const std::string& value) { into = parse(value); });
  }

  /// Throws if two of the given flags are declared to conflict.
  void refuse_conflicts() const;
  /// Throws if both are given. For a conflict that holds only in some runs.
  void refuse_together(std::string_view first, std::string_view second, std::string_view reason) const;
  /// Throws if `name` is given although `satisfied` is false.
  void require_for(std::string_view name, bool satisfied, std::string_view needed) const;
  /// The same for every flag that has this need.
  void require(need what, bool satisfied, std::string_view needed) const;

  /// The index of the flag's value among `choices`, or `fallback`.
  [[nodiscard]] std::size_t choice(std::string_view name, std::initializer_list<std::string_view> choices,
                                   std::size_t fallback = 0) const;

 private:
  const command* syntax_;
};

}  // namespace cowrk::cli
