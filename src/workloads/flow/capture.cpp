#include "workloads/flow/capture.hpp"

#include "core/errors.hpp"
#include "system/modules.hpp"
#include "text/percent_encoding.hpp"
#include "wire/parsed_json.hpp"
#include "workloads/scenario/html_form.hpp"

namespace cowrk::flows {

capture::capture(capture_definition written) : written_(std::move(written)) {
  std::string& key = written_.key;
  if (written_.from == source::json && !key.empty() && !key.starts_with('/'))
    fail("{} is not a JSON Pointer; write it like /id or /items/0/id", quote(key));
  if (written_.from == source::header && !wire::is_token(key)) fail("{} is not a header's name", quote(key));
  if (written_.from == source::header) key = to_lower(key);
  if ((written_.from == source::cookie || written_.from == source::form) && key.empty())
    fail("the name is empty");
  // So that the parser is loaded before the clock starts.
  if (written_.from == source::form || written_.escapes == coding::html) scenarios::html_field_value("", key);
  if (written_.regex.empty()) return;
  std::string problem;
  pattern_.reset(
      module_function<compile_pattern_function>("regex", "cowrk_compile_pattern")(written_.regex, problem));
  if (!pattern_) fail("this is not a regular expression in RE2's syntax: {}", printable(problem));
}

std::string capture::describe() const {
  std::vector<std::string> parts;
  if (written_.from != source::body)
    parts.push_back(fmt::format("{} {}", written_.source_name(), quote(written_.key)));
  if (pattern_) parts.push_back("regex " + quote(written_.regex));
  return join(parts, " and ");
}

bool capture::take(std::string_view text, own_value& into) const {
  if (pattern_) text = pattern_->find(text).value_or("");
  if (text.empty()) return false;
  into.type = data_table::type::unknown;
  into.text = text;
  if (written_.escapes == coding::url) into.text = percent_decode(text);
  if (written_.escapes == coding::html) into.text = scenarios::html_decode(text);
  return true;
}

bool capture::find_in_json(std::string_view body, own_value& into) const {
  const wire::parsed_json parsed(body, written_.key);
  const detail::json_document& document = parsed.document();
  const auto value = document.find("");
  if (!value) return false;
  const bool is_string = document.is_string(*value);
  const bool is_plain = is_string && document.raw_string_of(*value).find('\\') == std::string_view::npos;
  if (!(is_plain ? take(document.raw_string_of(*value), into) : take(document.string_of(*value), into)))
    return false;
  if (!pattern_) into.type = is_string ? data_table::type::string : data_table::type::other;
  return true;
}

bool capture::find(std::string_view head, std::string_view body, own_value& into) const {
  bool is_found = false;
  switch (written_.from) {
    case source::body: return take(body, into);
    case source::json: return find_in_json(body, into);
    case source::form: return take(scenarios::html_field_value(body, written_.key), into);
    case source::header:
      wire::for_each_value(head, written_.key,
                           [&](std::string_view value) { is_found = is_found || take(value, into); });
      break;
    case source::cookie:
      wire::for_each_value(head, "set-cookie", [&](std::string_view cookie) {
        if (trim(take_until(cookie, '=')) == written_.key)
          is_found = take(trim(take_until(cookie, ';')), into);
      });
  }
  return is_found;
}

}  // namespace cowrk::flows
