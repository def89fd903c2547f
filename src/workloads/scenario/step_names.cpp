#include "workloads/scenario/step_names.hpp"

#include <mutex>

#include "core/errors.hpp"

namespace cowrk::scenarios {
namespace {

struct all_steps {
  std::mutex mutex;
  std::map<std::string, step_id, std::less<>> ids;
  std::vector<std::string> names;
};

all_steps& process_steps() {
  static all_steps steps;
  return steps;
}

[[noreturn]] void refuse_more_steps(std::size_t count) {
  fail("more than {} step names; keep changing values out of them", count);
}

}  // namespace

step_id step_names::id_of(std::string_view name) {
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  if (names_.size() == max_names) refuse_more_steps(max_names);
  all_steps& all = process_steps();
  std::unique_lock lock(all.mutex);
  if (all.names.size() == metrics::no_step) refuse_more_steps(all.names.size());
  const auto [entry, is_new] = all.ids.try_emplace(std::string(name), static_cast<step_id>(all.names.size()));
  if (is_new) all.names.emplace_back(name);
  const step_id id = entry->second;
  lock.unlock();
  index_of(id);
  return id;
}

metrics::step_index step_names::adopt(step_id id) {
  const auto number = static_cast<std::size_t>(id);
  if (number == metrics::no_step) return metrics::no_step;
  if (names_.size() == max_names) refuse_more_steps(max_names);
  all_steps& all = process_steps();
  const std::lock_guard lock(all.mutex);
  if (number >= all.names.size()) fail("a step_id is used that user::step did not give");
  indexes_.resize(std::max(indexes_.size(), number + 1), metrics::no_step);
  ids_.emplace(names_.emplace_back(all.names[number]), id);
  return indexes_[number] = static_cast<metrics::step_index>(names_.size() - 1);
}

}  // namespace cowrk::scenarios
