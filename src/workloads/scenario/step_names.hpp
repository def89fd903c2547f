#pragma once

#include <cowrk/user.hpp>

#include <map>

#include "metrics/recorder.hpp"

namespace cowrk::scenarios {

/// Bounds the memory when names are made from data by mistake.
inline constexpr std::size_t max_names = 1000;

/// A `step_id` holds in the whole process. This gives one thread's own index for it.
class step_names {
 public:
  explicit step_names(metrics::recorder& figures) : names_(figures.step_names) {}

  step_id id_of(std::string_view name);
  metrics::step_index index_of(step_id id) {
    const auto number = static_cast<std::size_t>(id);
    return number < indexes_.size() && indexes_[number] != metrics::no_step ? indexes_[number] : adopt(id);
  }
  [[nodiscard]] bool has(std::string_view name) const { return ids_.contains(name); }

 private:
  metrics::step_index adopt(step_id id);

  std::vector<std::string>& names_;
  std::map<std::string, step_id, std::less<>> ids_;
  std::vector<metrics::step_index> indexes_;
};

}  // namespace cowrk::scenarios
