// Finds a form's fields in the tree that Gumbo has made of a page.

#include "workloads/scenario/html_form.hpp"

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "core/errors.hpp"
#include "text/strings.hpp"
#include "wire/websocket/frames.hpp"
#include "workloads/scenario/html_tree.hpp"

namespace cowrk::scenarios {
namespace {

constexpr std::size_t largest_page = std::size_t{4} << 20U;

/// Calls `visit` for each node below `top`, in the order of the page. A template's content comes last:
/// it is only part of the page once a script has put it there.
template <class Visit>
void for_each_below(const GumboNode& top, Visit visit) {
  std::deque<const GumboNode*> waiting{&top};
  std::set<const GumboNode*> put_off;
  while (!waiting.empty()) {
    const GumboNode& node = *waiting.back();
    waiting.pop_back();
    if (node.type == GUMBO_NODE_TEMPLATE && put_off.insert(&node).second) {
      waiting.push_front(&node);
      continue;
    }
    if (&node != &top) visit(node);
    if (node.type != GUMBO_NODE_ELEMENT && node.type != GUMBO_NODE_TEMPLATE) continue;
    const GumboVector& children = node.v.element.children;
    for (unsigned i = children.length; i > 0; --i)
      waiting.push_back(static_cast<const GumboNode*>(children.data[i - 1]));
  }
}

bool is_element(const GumboNode& node, GumboTag tag) {
  return node.type == GUMBO_NODE_ELEMENT && node.v.element.tag == tag &&
         node.v.element.tag_namespace == GUMBO_NAMESPACE_HTML;
}

std::optional<std::string> attribute_of(const GumboNode& element, std::string_view name) {
  const GumboVector& attributes = element.v.element.attributes;
  for (unsigned i = 0; i < attributes.length; ++i) {
    const auto& attribute = *static_cast<const GumboAttribute*>(attributes.data[i]);
    if (attribute.name == name) return attribute.value;
  }
  return std::nullopt;
}

std::string text_in(const GumboNode& element) {
  std::string text;
  for_each_below(element, [&](const GumboNode& node) {
    if (node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE) text += node.v.text.text;
  });
  return text;
}

std::string with_single_blanks(std::string_view text) {
  std::string plain;
  for (const char c : trim(text)) {
    const bool is_blank = trim({&c, 1}).empty();
    if (!is_blank || !plain.ends_with(' ')) plain += is_blank ? ' ' : c;
  }
  return plain;
}

/// The first that is selected, or else the first of all.
std::string chosen_option(const GumboNode& select) {
  const GumboNode* first = nullptr;
  const GumboNode* selected = nullptr;
  for_each_below(select, [&](const GumboNode& node) {
    if (!is_element(node, GUMBO_TAG_OPTION)) return;
    if (first == nullptr) first = &node;
    if (selected == nullptr && attribute_of(node, "selected")) selected = &node;
  });
  const GumboNode* const chosen = selected != nullptr ? selected : first;
  return chosen != nullptr ? attribute_of(*chosen, "value").value_or(with_single_blanks(text_in(*chosen)))
                           : "";
}

/// Nothing for a node that a form does not send.
std::optional<std::string> field_value(const GumboNode& node) {
  if (is_element(node, GUMBO_TAG_SELECT)) return chosen_option(node);
  if (is_element(node, GUMBO_TAG_TEXTAREA)) return text_in(node);
  if (!is_element(node, GUMBO_TAG_INPUT)) return std::nullopt;
  const bool is_choice =
      equals_any_ignoring_case(attribute_of(node, "type").value_or(""), {"radio", "checkbox"});
  if (is_choice && !attribute_of(node, "checked")) return std::nullopt;
  return attribute_of(node, "value").value_or(is_choice ? "on" : "");
}

// Gumbo reads only UTF-8 and drops control characters, but a server expects its own bytes back. Such a byte
// therefore goes through as a character for private use, from U+F700 on.

bool is_dropped(char c) { return is_control(c) && c != '\0' && c != '\f' && !trim({&c, 1}).empty(); }

bool needs_wrapping(std::string_view page) {
  const auto is_high_control = [](char lead, unsigned char next) { return lead == '\xc2' && next < 0xa0; };
  return !wire::is_utf8(page) || std::ranges::any_of(page, is_dropped) ||
         std::ranges::adjacent_find(page, is_high_control) != page.end();
}

std::string with_bytes_wrapped(std::string_view page) {
  std::string wrapped;
  for (const char c : page) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 || is_dropped(c)) {
      wrapped += {'\xef', static_cast<char>(0x9c + byte / 64), static_cast<char>(0x80 + byte % 64)};
    } else {
      wrapped += c;
    }
  }
  return wrapped;
}

std::string with_bytes_unwrapped(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const auto at = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
    const bool is_wrapped = text.size() >= 3 && at(0) == 0xef && at(1) >= 0x9c && at(1) <= 0x9f;
    bytes += is_wrapped ? static_cast<char>((at(1) - 0x9c) * 64 + at(2) - 0x80) : text[0];
    text.remove_prefix(is_wrapped ? 3 : 1);
  }
  return bytes;
}

form_fields fields_of(std::string_view page, bool only_hidden) {
  if (page.size() > largest_page)
    fail("form_value: the page is larger than {} MiB; use between", largest_page >> 20U);
  const bool wraps = needs_wrapping(page);
  const std::string wrapped = wraps ? with_bytes_wrapped(page) : "";
  const html_tree tree(wraps ? wrapped : page);
  const auto as_sent = [&](const std::string& text) { return wraps ? with_bytes_unwrapped(text) : text; };
  form_fields fields;
  for_each_below(tree.root(), [&](const GumboNode& node) {
    const std::optional<std::string> value = field_value(node);
    const std::optional<std::string> name = value ? attribute_of(node, "name") : std::nullopt;
    if (!value || !name) return;
    const bool is_shown =
        only_hidden && !equals_ignoring_case(attribute_of(node, "type").value_or(""), "hidden");
    fields.emplace(as_sent(*name), is_shown ? "" : as_sent(*value));
  });
  if (only_hidden) std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
  return fields;
}

}  // namespace

std::string html_field_value(std::string_view page, std::string_view name) {
  // A scenario usually asks one page for several fields in a row.
  thread_local std::optional<std::size_t> latest_hash;
  thread_local form_fields latest;
  if (const std::size_t hash = std::hash<std::string_view>()(page); hash != latest_hash) {
    latest = fields_of(page, false);
    latest_hash = hash;
  }
  const auto found = latest.find(name);
  return found != latest.end() ? found->second : "";
}

std::string html_decode(std::string_view text) {
  if (text.find('&') == std::string_view::npos) return std::string(text);
  std::string page = R"(<input type=hidden name=v value=")";
  for (const char c : text) page += c == '"' ? "&quot;" : std::string(1, c);
  return fields_of(page + "\">", true)["v"];
}

form_fields html_hidden_fields(std::string_view page) { return fields_of(page, true); }

}  // namespace cowrk::scenarios
