#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "importers/shell_words.hpp"

namespace cowrk::importers {

/// The same for the usual ways to write one path.
std::string normal_path(const std::string& path);

/// A run looks for a file beside its test file, so the path is absolute unless that goes to this directory.
std::string path_for_test(const std::string& path);

/// The files that a script's curl commands read, as they would be when each command runs.
class curl_files {
 public:
  /// The import's own standard input stands for the script's, unless it is the script.
  explicit curl_files(bool may_read_input) : may_read_input_(may_read_input) {}

  /// What "-" stands for from now on.
  void set_input(shell_input input) { input_ = std::move(input); }
  /// `content` is nothing if only running the script would show it.
  void write(const std::string& path, std::optional<std::string> content);
  [[nodiscard]] bool is_written(const std::string& path) const {
    return written_.contains(normal_path(path));
  }

  /// The text, or else the path of a file that the script leaves as it is. Throws a setup_error.
  shell_input locate(const std::string& path);
  /// Throws a setup_error.
  std::string read(const std::string& path);

  /// The files whose content has gone into the test.
  void add_copied(const std::string& path) { copied_.insert(path); }
  [[nodiscard]] const std::set<std::string>& copied() const { return copied_; }

 private:
  shell_input take_input();

  bool may_read_input_;
  shell_input input_;
  std::map<std::string, std::optional<std::string>> written_;
  std::set<std::string> copied_;
};

}  // namespace cowrk::importers
