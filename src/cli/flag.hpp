#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "app/secret_kind.hpp"

// A flag is declared once, with its traits. Other code asks for a trait, and keeps no list of names.
namespace cowrk::cli {

using app::secret_kind;

/// What a flag changes.
enum class effect : std::uint8_t {
  none,
  /// What is measured: it can be swept, and results record it.
  load,
  /// The same, but the shards of one run may differ in it.
  machine,
};

/// What the path in a flag's value names. In a test file, each is relative to that file.
enum class file_role : std::uint8_t {
  none,
  /// No output may replace it.
  read,
  /// It is read, if the value is @FILE.
  read_after_at,
  /// It is read, if the value is NAME=@FILE or NAME=<FILE.
  read_into_form,
  written,
  folder,
  socket,
};

/// Which placeholders in its value are filled in before the flag is read, in a test that has placeholders.
enum class filling : std::uint8_t {
  /// The constants, if one is a variable or from the environment.
  with_environment,
  constants,
  /// Only the variables, since the value may name a request by its placeholders.
  variables,
  /// None: they are filled in for each request, or later.
  none,
};

/// Where a flag is refused.
enum class barred : std::uint8_t { in_test_file, in_library, in_versus };

/// What several flags can each decide. If one of them is typed, a test file's values for all are dropped.
enum class topic : std::uint8_t {
  none,
  body,
  executor,
  users,
  ip_version,
  rate,
  arrivals,
  reuse,
  placeholders,
  verification
};

/// What a flag sends to the server that may be private. Such a run verifies the server's certificate.
enum class sends : std::uint8_t {
  nothing_private,
  /// What its `secret_kind` finds in the value.
  its_secrets,
  anything,
};

/// What a flag brings to a run, and other flags depend on.
enum class brings : std::uint8_t {
  nothing,
  /// Bodies whose lengths the command line does not tell.
  own_bodies,
  /// Responses that are streams of events.
  streams,
  /// Requests to a model that cowrk writes itself.
  prompts,
};

/// What a flag needs of the run. The code that learns whether that holds passes it to `arguments::require`.
enum class need : std::uint8_t {
  rate,
  http_url,
  http_or_websocket_url,
  /// One whose requests the user writes: any but tcp:// and tls://.
  no_echo_url,
  websocket_url,
  no_websocket_url,
  no_udp_url,
  no_http3,
  grpc_calls,
  no_lua,
  no_scenario,
};

/// Flags that cannot be given with this one, whatever the values. Only one of the two declares it.
struct conflict {
  std::vector<std::string_view> with;
  std::string_view reason;
};

/// What shell completion offers, if those are too many for the value's name: "a|b".
struct completions {
  std::string_view choices;
};

struct flag {
  /// How it is written.
  enum form : std::uint8_t {
    /// Every use counts. Otherwise the last one wins.
    repeats = 1,
    /// The value is given only after "=".
    optional_value = 2,
    /// Its value may hold commas, so a sweep separates values with semicolons.
    holds_commas = 4,
    /// The same, and the commas separate items, so a test file may give an array.
    list = 8 | holds_commas,
    /// wrk has it, so it may be abbreviated as in wrk.
    from_wrk = 16,
  };

  /// `traits` are values of the types above, in any order.
  template <class... Traits>
  flag(std::string_view long_name, char short_name, std::string_view value, std::string_view text,
       const Traits&... traits)
      : name(long_name), letter(short_name), value_name(value), help(text), choices(value) {
    (add(traits), ...);
  }

  std::string_view name;
  char letter;
  /// Empty for a switch. "a|b" also drives shell completion.
  std::string_view value_name;
  std::string_view help;

  std::string_view choices;
  unsigned forms = 0;
  effect changes = effect::none;
  secret_kind secret = secret_kind::none;
  sends sent = sends::nothing_private;
  file_role file = file_role::none;
  filling filled = filling::with_environment;
  std::vector<barred> refused;
  topic decides = topic::none;
  brings brought = brings::nothing;
  std::vector<need> needs;
  std::vector<conflict> conflicts;

  [[nodiscard]] bool has(form trait) const { return (forms & trait) == trait; }
  [[nodiscard]] bool has(barred trait) const { return std::ranges::count(refused, trait) > 0; }
  [[nodiscard]] bool has(topic trait) const { return decides == trait; }
  [[nodiscard]] bool has(brings trait) const { return brought == trait; }
  [[nodiscard]] bool has(need trait) const { return std::ranges::count(needs, trait) > 0; }
  [[nodiscard]] bool shapes_load() const { return changes != effect::none; }

  /// Where the path starts in a value of this flag, if it holds one.
  [[nodiscard]] std::optional<std::size_t> path_start(std::string_view value) const;

 private:
  void add(form trait) { forms |= trait; }
  void add(effect trait) { changes = trait; }
  void add(secret_kind trait) { secret = trait; }
  void add(sends trait) { sent = trait; }
  void add(file_role trait) { file = trait; }
  void add(filling trait) { filled = trait; }
  void add(barred trait) { refused.push_back(trait); }
  void add(topic trait) { decides = trait; }
  void add(brings trait) { brought = trait; }
  void add(need trait) { needs.push_back(trait); }
  void add(const conflict& trait) { conflicts.push_back(trait); }
  void add(completions trait) { choices = trait.choices; }
};

}  // namespace cowrk::cli
