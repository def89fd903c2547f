#include "cli/arguments.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <tuple>

#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

/// getopt's state is global. This takes it for one parse, and gives the host program's variables back.
class getopt_guard {
 public:
  getopt_guard() {
    optind = 0;  // starts a new scan
    opterr = 0;
  }
  getopt_guard(const getopt_guard&) = delete;
  getopt_guard& operator=(const getopt_guard&) = delete;
  ~getopt_guard() {
    // An empty scan resets the hidden state, which would keep our ordering and a pointer into our words.
    std::string name;
    std::array<char*, 2> argv{name.data(), nullptr};
    optind = 0;
    std::ignore = getopt(1, argv.data(), "");  // NOLINT(concurrency-mt-unsafe): under the lock
    std::tie(optind, opterr, optopt, optarg) = saved_;
  }

 private:
  static inline std::mutex mutex;
  std::scoped_lock<std::mutex> lock_{mutex};
  std::tuple<int, int, int, char*> saved_{optind, opterr, optopt, optarg};
};

[[noreturn]] void refuse_unknown(const command& syntax, std::string_view spelling) {
  if (const auto habit = syntax.habits.find(spelling); habit != syntax.habits.end())
    fail("unknown flag {}; {}", quote(spelling), habit->second);
  const std::string_view nearest =
      spelling.starts_with("--") ? nearest_name(spelling.substr(2), syntax.flag_names()) : "";
  if (!nearest.empty()) fail("unknown flag {}; did you mean --{}?", quote(spelling), nearest);
  fail("unknown flag {}; --help lists the flags", quote(spelling));
}

/// A command's flags in getopt_long's form.
struct getopt_tables {
  explicit getopt_tables(const command& syntax) : owner(syntax) {
    std::map<std::string, std::vector<const flag*>> prefixes;
    for (const flag_group& group : syntax.groups) {
      for (const flag& entry : group.flags) {
        names.emplace(entry.name, &entry);
        for (std::size_t size = 1; entry.has(flag::from_wrk) && size < entry.name.size(); ++size)
          prefixes[std::string(entry.name.substr(0, size))].push_back(&entry);
        if (entry.letter == 0) continue;
        letters[entry.letter] = &entry;
        short_options += entry.letter;
        if (!entry.value_name.empty()) short_options += ':';
      }
    }
    // wrk's abbreviations are listed as names, so that cowrk's other flags cannot make them ambiguous.
    for (const auto& [prefix, entries] : prefixes) {
      if (entries.size() == 1) names.emplace(prefix, entries.front());
    }
    for (const auto& [name, entry] : names) {
      const int value = entry->has(flag::optional_value) ? optional_argument : required_argument;
      long_options.push_back({name.c_str(), entry->value_name.empty() ? no_argument : value, nullptr, 0});
    }
    long_options.push_back({});
  }

  /// The flag that "--name" or "--name=value" spells. getopt_long alone would take any unique prefix.
  [[nodiscard]] const flag& long_flag(std::string_view word) const {
    const std::string_view spelling = word.substr(0, word.find('='));
    const auto found = names.find(spelling.substr(2));
    if (found == names.end()) refuse_unknown(owner, spelling);
    return *found->second;
  }

  const command& owner;
  std::map<std::string, const flag*, std::less<>> names;
  std::map<int, const flag*> letters;
  /// "-" returns operands in place, whatever POSIXLY_CORRECT says; ":" reports a missing value as such.
  std::string short_options = "-:";
  std::vector<option> long_options;
};

}  // namespace

const flag* command::find(std::string_view flag_name) const {
  for (const flag_group& group : groups) {
    for (const flag& entry : group.flags) {
      if (entry.name == flag_name) return &entry;
    }
  }
  return nullptr;
}

std::vector<const flag*> command::all_flags() const {
  std::vector<const flag*> all;
  for (const flag_group& group : groups) {
    for (const flag& entry : group.flags) all.push_back(&entry);
  }
  return all;
}

std::vector<std::string_view> command::flag_names() const {
  std::vector<std::string_view> names;
  for (const flag* entry : all_flags()) names.push_back(entry->name);
  return names;
}

arguments::arguments(const command& syntax, const std::vector<std::string>& words) : syntax_(&syntax) {
  const getopt_tables tables(syntax);
  std::vector<std::string> storage{"cowrk"};
  storage.insert(storage.end(), words.begin(), words.end());
  std::vector<char*> argv(storage.size() + 1);
  std::transform(storage.begin(), storage.end(), argv.begin(), [](std::string& word) { return word.data(); });

  std::string unknown_letter;
  const getopt_guard guard;
  while (true) {
    const auto at = static_cast<std::size_t>(std::max(optind, 1));
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the guard holds a lock
    const int code = getopt_long(static_cast<int>(storage.size()), argv.data(), tables.short_options.c_str(),
                                 tables.long_options.data(), nullptr);
    if (code == -1) break;
    const std::string& word = storage[at];
    // Go programs write a long flag with one dash, which would pass for a letter and its value.
    if (const std::string spelling = word.substr(0, word.find('='));
        spelling.size() > 2 && !word.starts_with("--") && syntax.habits.contains(spelling))
      refuse_unknown(syntax, spelling);
    const flag* entry = word.starts_with("--") ? &tables.long_flag(word) : nullptr;
    if (code == ':') fail("{} needs a value; --help shows its form", printable(word));
    if (code == '?' && entry != nullptr) fail("--{} takes no value", entry->name);
    if (code == 1) {
      operands.push_back(word);
    } else if (code == '?') {
      if (unknown_letter.empty()) unknown_letter = {'-', static_cast<char>(optopt)};
    } else {
      if (entry == nullptr) entry = tables.letters.at(code);
      // Taken from the word that holds it, since a value from cowrk::run may contain zero bytes.
      const std::string& last = storage[static_cast<std::size_t>(optind - 1)];
      const std::string value =
          optarg != nullptr ? last.substr(static_cast<std::size_t>(optarg - last.data())) : "";
      const bool is_switch = entry->value_name.empty() || (entry->has(flag::optional_value) && value.empty());
      flags[std::string(entry->name)].push_back(is_switch ? "true" : value);
    }
  }
  // Reported last, so that a mistake in a long flag is named first.
  if (!unknown_letter.empty()) refuse_unknown(syntax, unknown_letter);
  operands.insert(operands.end(), storage.begin() + optind, storage.end());
}

const std::vector<std::string>& arguments::all(std::string_view name) const {
  static const std::vector<std::string> none;
  const auto found = flags.find(name);
  return found == flags.end() ? none : found->second;
}

std::vector<const flag*> arguments::entries() const {
  std::vector<const flag*> given = syntax_->all_flags();
  std::erase_if(given, [&](const flag* entry) { return all(entry->name).empty(); });
  return given;
}

void arguments::refuse_conflicts() const {
  for (const flag* entry : entries()) {
    for (const conflict& rule : entry->conflicts) {
      for (const std::string_view other : rule.with) refuse_together(entry->name, other, rule.reason);
    }
  }
}

void arguments::refuse_together(std::string_view first, std::string_view second,
                                std::string_view reason) const {
  if (has(first) && has(second)) fail("--{} cannot be used with --{}: {}", first, second, reason);
}

void arguments::require_for(std::string_view name, bool satisfied, std::string_view needed) const {
  if (has(name) && !satisfied) fail("--{} needs {}", name, needed);
}

void arguments::require(need what, bool satisfied, std::string_view needed) const {
  if (const flag* entry = first_with(what)) require_for(entry->name, satisfied, needed);
}

std::size_t arguments::choice(std::string_view name, std::initializer_list<std::string_view> choices,
                              std::size_t fallback) const {
  if (!has(name)) return fallback;
  const auto* found = std::find(choices.begin(), choices.end(), text(name));
  if (found == choices.end()) {
    fail("--{}: {} is not a choice; choose from {}", name, quote(text(name)),
         join({choices.begin(), choices.end()}, ", "));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace cowrk::cli
