#include "workloads/scenario/html_form.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <map>
#include <optional>

#include "text/strings.hpp"

namespace cowrk::scenarios {
namespace {

constexpr std::string_view html_blanks = " \t\r\n\f";

std::string_view take_up_to(std::string_view& text, std::size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

/// Numbers, and the names that servers use to escape text.
std::string without_entities(std::string_view text) {
  static const std::map<std::string_view, char32_t> names{{"amp", '&'},  {"lt", '<'},    {"gt", '>'},
                                                          {"quot", '"'}, {"apos", '\''}, {"nbsp", 0xa0}};
  std::string plain;
  while (!text.empty()) {
    plain += take_up_to(text, text.find('&'));
    const std::string_view entity = text.substr(0, 12).substr(0, text.substr(0, 12).find(';') + 1);
    const std::string_view name = entity.size() > 2 ? entity.substr(1, entity.size() - 2) : "";
    std::uint32_t code = names.contains(name) ? names.at(name) : 0;
    if (name.size() > 1 && name[0] == '#') {
      const bool is_hex = to_lower(name[1]) == 'x';
      std::from_chars(name.begin() + (is_hex ? 2 : 1), name.end(), code, is_hex ? 16 : 10);
    }
    plain += code > 0 ? boost::locale::conv::utf_to_utf<char>(std::u32string(1, code))
                      : std::string(text.substr(0, 1));
    take_up_to(text, code > 0 ? entity.size() : 1);
  }
  return plain;
}

struct html_tag {
  [[nodiscard]] std::optional<std::string> attribute(const std::string& key) const {
    const auto found = attributes.find(key);
    return found != attributes.end() ? std::optional(without_entities(found->second)) : std::nullopt;
  }

  /// In lower case, and with its slash if it is an end tag.
  std::string name;
  std::map<std::string, std::string_view> attributes;
  /// Of an element that holds only text.
  std::string_view text;
};

void read_attributes(std::string_view& page, html_tag& tag) {
  while (take_up_to(page, page.find_first_not_of(" \t\r\n\f/")), !page.empty() && page.front() != '>') {
    const std::string key = to_lower(take_up_to(page, page.find_first_of(" \t\r\n\f/>=", 1)));
    take_up_to(page, page.find_first_not_of(html_blanks));
    std::string_view value;
    if (page.starts_with('=')) {
      take_up_to(page, page.find_first_not_of(html_blanks, 1));
      const bool is_quoted = page.starts_with('"') || page.starts_with('\'');
      value = is_quoted ? take_until(page, take_up_to(page, 1).front())
                        : take_up_to(page, page.find_first_of(" \t\r\n\f>"));
    }
    tag.attributes.emplace(key, value);
  }
  take_up_to(page, 1);
}

std::optional<html_tag> take_tag(std::string_view& page) {
  while (take_until(page, '<'), page.starts_with("!--")) take_up_to(page, page.find("-->"));
  if (page.empty()) return std::nullopt;
  html_tag tag;
  if (!is_alphanumeric(page.front()) && page.front() != '/') return tag;
  tag.name = to_lower(take_up_to(page, page.find_first_of(" \t\r\n\f/>", 1)));
  read_attributes(page, tag);
  const bool holds_raw_text = equals_any_ignoring_case(tag.name, {"script", "style", "textarea"});
  const std::string end = holds_raw_text ? "</" + tag.name : "<";
  const auto* found = std::search(page.begin(), page.end(), end.begin(), end.end(), same_letter);
  tag.text = take_up_to(page, static_cast<std::size_t>(found - page.begin()));
  return tag;
}

/// The one that is selected, or else the first.
std::string chosen_option(std::string_view page) {
  std::optional<std::string> first;
  for (auto tag = take_tag(page); tag && tag->name != "/select"; tag = take_tag(page)) {
    if (tag->name != "option") continue;
    std::string value = tag->attribute("value").value_or(without_entities(trim(tag->text)));
    if (tag->attribute("selected")) return value;
    if (!first) first = std::move(value);
  }
  return first.value_or("");
}

}  // namespace

std::string html_field_value(std::string_view page, std::string_view name) {
  while (const std::optional<html_tag> tag = take_tag(page)) {
    if (tag->attribute("name") != name) continue;
    if (tag->name == "select") return chosen_option(page);
    if (tag->name == "textarea")
      return without_entities(tag->text.substr(tag->text.starts_with('\n') ? 1 : 0));
    const bool is_choice =
        equals_any_ignoring_case(tag->attribute("type").value_or(""), {"radio", "checkbox"});
    if (tag->name == "input" && (!is_choice || tag->attribute("checked")))
      return tag->attribute("value").value_or(is_choice ? "on" : "");
  }
  return {};
}

}  // namespace cowrk::scenarios
