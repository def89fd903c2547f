#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

namespace cowrk {

/// Whether a variable or a capture may be named so.
bool is_value_name(std::string_view name);

/// The values of [vars] and --var. Its copies share the knowledge of which ones have been asked for.
class variables {
 public:
  using list = std::map<std::string, std::string, std::less<>>;

  void set(std::string name, std::string value) { values_[std::move(name)] = std::move(value); }
  /// That variable is a slip unless something asks for it. `place` is where it was given.
  void expect_use(const std::string& name, std::string_view place, std::string_view advice);

  /// Null if there is none.
  [[nodiscard]] const std::string* find(std::string_view name) const;
  [[nodiscard]] const list& all() const noexcept { return values_; }
  /// `text` with each of them filled in, unescaped. Any other placeholder stays.
  [[nodiscard]] std::string filled_into(std::string_view text) const;
  /// Equal for equal values.
  [[nodiscard]] std::string key() const;
  /// Throws a setup_error if one that was expected to be used was not.
  void require_use() const;

 private:
  list values_;
  /// With the message for each.
  list expected_;
  std::shared_ptr<std::set<std::string>> used_ = std::make_shared<std::set<std::string>>();
};

}  // namespace cowrk
