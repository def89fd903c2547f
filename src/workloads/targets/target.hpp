#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "text/variables.hpp"
#include "wire/fields.hpp"

namespace cowrk::targets {

/// What only some targets have.
struct target_details {
  std::string name;
  wire::field_list fields;
  std::optional<std::string> body;
  /// Whether `body` is bytes, and never a template.
  bool is_binary = false;
  /// Parts of a multipart form, as -F takes them.
  std::vector<std::string> form;
  /// Pairs of a flag's name and its value.
  wire::field_list expected;
};

/// One request of a target list or a test file.
struct target {
  /// Empty if it names none.
  std::string method;
  /// A URL or a path.
  std::string location;
  /// As written; empty if it names none.
  std::string body_file;
  std::size_t line = 0;
  double weight = 1;
  /// Seconds from the start of a replay.
  std::optional<double> at;
  /// Null if it has none.
  std::shared_ptr<target_details> details;

  target_details& detailed() { return *(details ? details : details = std::make_shared<target_details>()); }
  [[nodiscard]] bool has_own_body() const {
    return !body_file.empty() || (details && (details->body || !details->form.empty()));
  }

  /// Sets, or adds to, what a key of a test file or a column of a list names. Throws a setup_error.
  void set(std::string_view key, std::string_view value);
};

/// The keys that `target::set` takes.
const std::vector<std::string_view>& target_keys();
bool is_repeatable_key(std::string_view key);

bool is_usual_method(std::string_view word);
/// A usual method in any case, or another in capitals, as it is sent. Nothing if it is neither.
std::optional<std::string> method_named(std::string_view word);
/// Whether it starts as a path or a URL does, or with a placeholder.
bool is_location(std::string_view word);

/// Fills in the constant placeholders that come before a URL's path, unescaped.
std::string fill_origin(std::string_view url, const variables& known);

}  // namespace cowrk::targets
