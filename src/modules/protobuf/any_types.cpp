#include "modules/protobuf/any_types.hpp"

#include <mutex>

#include "core/errors.hpp"

namespace cowrk::protobuf {

any_types::any_types(type_index index, const any_types* earlier) : index_(std::move(index)) {
  if (earlier == nullptr) return;
  const std::shared_lock lock(earlier->guard_);
  linked_ = earlier->linked_;
  std::erase_if(linked_, [](const auto& entry) { return entry.second == nullptr; });
}

const linked_types* any_types::find(std::string_view full_name) const {
  const type_definition* type = index_.find(full_name);
  if (type == nullptr) return nullptr;
  {
    const std::shared_lock lock(guard_);
    if (const auto found = linked_.find(full_name); found != linked_.end()) return found->second.get();
  }
  std::shared_ptr<const linked_types> made;
  try {
    made = std::make_shared<linked_types>(*type, index_, nullptr);
  } catch (const setup_error&) {
    // `refuse` meets the reason again.
    made = nullptr;
  }
  const std::lock_guard lock(guard_);
  return linked_.emplace(full_name, std::move(made)).first->second.get();
}

void any_types::refuse(const std::string& full_name) const {
  std::string need = "an Any needs the type " + full_name;
  try {
    if (const type_definition* type = index_.find(full_name))
      const linked_types again(*type, index_, nullptr);
  } catch (const missing_type& missing) {
    need = missing.what();
  }
  fail("{}, which is not known; describe it with --proto or --protoset", need);
}

}  // namespace cowrk::protobuf
