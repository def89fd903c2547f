#include "workloads/scenario/json_document.hpp"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_stack.hpp>

#include <utility>

#include "core/text.hpp"

namespace cowrk::detail {
namespace {

/// The handler that `boost::json::basic_parser` calls.
struct tree_builder {
  using piece = boost::json::string_view;
  using failure = boost::system::error_code;

  static constexpr std::size_t max_object_size = boost::json::object::max_size();
  static constexpr std::size_t max_array_size = boost::json::array::max_size();
  static constexpr std::size_t max_key_size = boost::json::string::max_size();
  static constexpr std::size_t max_string_size = boost::json::string::max_size();

  boost::json::value_stack values;
  std::vector<std::string> numbers;
  std::string number_so_far;

  bool on_document_begin(failure& /*problem*/) { return values.reset(), true; }
  bool on_object_end(std::size_t size, failure& /*problem*/) { return values.push_object(size), true; }
  bool on_array_end(std::size_t size, failure& /*problem*/) { return values.push_array(size), true; }
  bool on_key_part(piece text, auto&&... /*rest*/) { return values.push_chars(text), true; }
  bool on_key(piece text, auto&&... /*rest*/) { return values.push_key(text), true; }
  bool on_string_part(piece text, auto&&... /*rest*/) { return values.push_chars(text), true; }
  bool on_string(piece text, auto&&... /*rest*/) { return values.push_string(text), true; }
  bool on_bool(bool truth, failure& /*problem*/) { return values.push_bool(truth), true; }
  bool on_null(failure& /*problem*/) { return values.push_null(), true; }

  bool on_number_part(piece text, failure& /*problem*/) {
    number_so_far.append(text.data(), text.size());
    return true;
  }
  bool on_int64(std::int64_t /*value*/, piece text, failure& /*problem*/) { return end_number(text); }
  bool on_uint64(std::uint64_t /*value*/, piece text, failure& /*problem*/) { return end_number(text); }
  bool on_double(double /*value*/, piece text, failure& /*problem*/) { return end_number(text); }

  static bool on_document_end(failure& /*problem*/) { return true; }
  static bool on_object_begin(failure& /*problem*/) { return true; }
  static bool on_array_begin(failure& /*problem*/) { return true; }
  static bool on_comment_part(piece /*text*/, failure& /*problem*/) { return true; }
  static bool on_comment(piece /*text*/, failure& /*problem*/) { return true; }

  bool end_number(piece text) {
    values.push_uint64(numbers.size());
    numbers.push_back(std::exchange(number_so_far, {}).append(text.data(), text.size()));
    return true;
  }
};

}  // namespace

json_document::json_document(std::string_view body) {
  boost::json::parse_options options;
  options.max_depth = 256;
  boost::json::basic_parser<tree_builder> parser(options);
  boost::system::error_code problem;
  if (parser.write_some(false, body.data(), body.size(), problem) < body.size() || problem) return;
  root_ = parser.handler().values.release();
  numbers_ = std::move(parser.handler().numbers);
}

const boost::json::value* json_document::find(std::string_view pointer) const {
  boost::system::error_code problem;
  return root_ ? root_->find_pointer({pointer.data(), pointer.size()}, problem) : nullptr;
}

std::string json_document::text_of(const boost::json::value& value) const {
  if (value.is_number()) return numbers_[value.get_uint64()];
  if (!value.is_structured()) return boost::json::serialize(value);

  std::string members;
  const auto next = [&]() -> std::string& { return members.empty() ? members : members += ','; };
  if (value.is_array()) {
    for (const boost::json::value& item : value.get_array()) next() += text_of(item);
    return '[' + members + ']';
  }
  for (const auto& member : value.get_object())
    next() += boost::json::serialize(member.key()) + ':' + text_of(member.value());
  return '{' + members + '}';
}

std::optional<double> json_document::number_of(const boost::json::value& value) const {
  return value.is_number() ? parse_number<double>(numbers_[value.get_uint64()]) : std::nullopt;
}

}  // namespace cowrk::detail
