#pragma once

#include <boost/json/value.hpp>

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::report {

/// A value in a result file, and where it is, so that an error can name the field.
class json_node {
 public:
  json_node(const boost::json::value& value, std::string path) : value_(&value), path_(std::move(path)) {}

  [[noreturn]] void reject(std::string_view problem) const {
    fail("it is damaged: {} {}", quote(path_), problem);
  }

  [[nodiscard]] bool has(std::string_view name) const { return object().contains(name); }
  void require(std::string_view name) const {
    if (!has(name)) json_node(*value_, path_to(name)).reject("is missing");
  }
  json_node operator[](std::string_view name) const {
    require(name);
    return {object().at(name), path_to(name)};
  }

  [[nodiscard]] std::vector<std::pair<std::string, json_node>> members() const {
    std::vector<std::pair<std::string, json_node>> found;
    for (const auto& member : object())
      found.emplace_back(member.key(), json_node(member.value(), path_to(member.key())));
    return found;
  }

  template <class Convert>
  [[nodiscard]] auto list(Convert convert) const {
    if (!value_->is_array()) reject("is not an array");
    std::vector<std::invoke_result_t<Convert, json_node>> items;
    for (const boost::json::value& item : value_->get_array()) {
      items.push_back(std::invoke(convert, json_node(item, path_to(std::to_string(items.size())))));
    }
    return items;
  }

  [[nodiscard]] std::uint64_t count() const {
    if (!value_->is_int64() || value_->get_int64() < 0) reject("is not a count");
    return static_cast<std::uint64_t>(value_->get_int64());
  }
  [[nodiscard]] std::int64_t integer() const {
    if (!value_->is_int64()) reject("is not a whole number");
    return value_->get_int64();
  }
  /// The place of its text among `names`.
  template <class Enum>
  [[nodiscard]] Enum choice(std::span<const std::string_view> names) const {
    const auto found = std::find(names.begin(), names.end(), text());
    if (found == names.end()) reject("is not a known word");
    return static_cast<Enum>(found - names.begin());
  }
  [[nodiscard]] double number() const {
    const double amount = value_->is_number() ? value_->to_number<double>() : -1;
    if (!(amount >= 0 && amount < 1e30)) reject("is not a number in range");
    return amount;
  }
  [[nodiscard]] double any_number() const {
    if (!value_->is_number()) reject("is not a number");
    return value_->to_number<double>();
  }
  [[nodiscard]] bool flag() const {
    if (!value_->is_bool()) reject("is not true or false");
    return value_->get_bool();
  }
  [[nodiscard]] std::string text() const {
    if (!value_->is_string()) reject("is not a string");
    return {value_->get_string().data(), value_->get_string().size()};
  }

 private:
  [[nodiscard]] const boost::json::object& object() const {
    if (!value_->is_object()) reject("is not an object");
    return value_->get_object();
  }
  [[nodiscard]] std::string path_to(std::string_view name) const {
    return path_.empty() ? std::string(name) : fmt::format("{}.{}", path_, name);
  }

  const boost::json::value* value_;
  std::string path_;
};

}  // namespace cowrk::report
