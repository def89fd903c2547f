#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace cowrk {

/// Gives all who ask with one key the same value, for as long as any of them holds it.
/// The variants of a sweep share their inputs this way, and a pipe is read only once.
template <class Value>
class shared_values {
 public:
  template <class Make>
  std::shared_ptr<const Value> get(const std::string& key, Make make) {
    const std::lock_guard lock(mutex_);
    if (values_.size() >= sweep_at_) {
      std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = 2 * values_.size() + 1;
    }
    std::weak_ptr<const Value>& known = values_[key];
    std::shared_ptr<const Value> value = known.lock();
    if (!value) known = value = std::make_shared<const Value>(make());
    return value;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const Value>> values_;
  std::size_t sweep_at_ = 1;
};

}  // namespace cowrk
