#pragma once

#include "wire/expectations.hpp"
#include "wire/fields.hpp"
#include "workloads/targets/body.hpp"

namespace cowrk::flows {

/// Expectations whose values may have placeholders.
class expectation_template {
 public:
  struct item {
    /// Such as "expect-json".
    std::string name;
    text_template value;
  };

  explicit expectation_template(wire::expectations base = {});

  /// Statuses replace those of the base, and all else comes on top. Throws a setup_error.
  void add(const std::string& name, std::string_view value, const targets::text_rules& rules);

  [[nodiscard]] const wire::expectations& fixed() const noexcept { return fixed_; }
  void fill(wire::expectations& into, const template_values& values) const;

  std::vector<item> varying;

 private:
  wire::expectations fixed_;
};

}  // namespace cowrk::flows
