#pragma once

#include "cli/toml_document.hpp"
#include "core/errors.hpp"
#include "workloads/targets/target.hpp"

// What the tables of a test file have in common. Bad input throws a setup_error.
namespace cowrk::cli {

/// Names the places in one piece of a test file.
struct toml_places {
  [[nodiscard]] std::size_t line_of(const auto& part) const {
    return lines_before + part.source().begin.line;
  }

  /// Calls `read`. A setup_error from it gets the file, the line and the key in front.
  template <class Read>
  void at(const toml::key& key, Read read) const {
    try {
      read();
    } catch (const setup_error& problem) {
      fail("{}:{}: {}: {}", path, line_of(key), key.str(), problem.what());
    }
  }

  /// Refuses a key that is not among `known`. `table` is the line that begins its table, such as
  /// "[[target]]".
  void require_known(const toml::key& key, const std::vector<std::string_view>& known,
                     std::string_view table) const;

  std::string path;
  std::size_t lines_before = 0;
};

std::string text_of(const toml::node& value);
/// With `repeats`, it may be an array.
std::vector<std::string> texts_of(const toml::node& value, bool repeats);
bool switch_of(const toml::node& value);
std::string unknown_key(std::string_view key, const std::vector<std::string_view>& known);

/// "path" is another name for "url".
std::string_view target_key_of(const toml::key& key);
/// For one of the `target_keys`.
void set_target_key(targets::target& entry, std::string_view name, const toml::node& value);

}  // namespace cowrk::cli
