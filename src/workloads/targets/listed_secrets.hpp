#pragma once

#include <map>

#include "workloads/targets/request_set.hpp"

// Tells the filter of secrets what targets and data hold.
namespace cowrk::targets {

/// Searches templates for secrets. The filter learns those that are constant.
class secret_search {
 public:
  void in_fields(const text_template& lines);
  void in_field(std::string_view name, const text_template& value);
  /// In a target or a body.
  void in_text(const text_template& text);

  /// The names of the placeholders that land where a secret stands, and whether that is a credential for
  /// sure.
  [[nodiscard]] const std::map<std::string, bool>& placeholders() const noexcept { return found_; }
  /// Teaches the filter the values of those that are columns of `data`, and of those named like a credential.
  void teach(const data_table& data) const;

 private:
  std::string sketch_of(const text_template& text);
  void in_head(std::string_view lines);
  void note(std::string_view secret, bool is_credential);

  /// By the numbers that stand for them in a sketch.
  std::vector<std::string> names_;
  std::map<std::string, bool> found_;
};

/// Those in the requests, and in each column whose values land where a secret stands.
void teach_secrets(const request_set& set);
/// Those in each column that is named like a credential.
void teach_secrets(const data_table& data);

}  // namespace cowrk::targets
