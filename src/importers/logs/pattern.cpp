#include "importers/logs/pattern.hpp"

#include "core/errors.hpp"
#include "text/digits.hpp"
#include "text/strings.hpp"

namespace cowrk::importers::logs {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// The byte that the escape at the start of `text` stands for, and the escape's size.
std::pair<char, std::size_t> escaped_byte(std::string_view text) {
  if (text.starts_with('#') || text.starts_with("\\x")) {
    const std::string_view lead = text.starts_with('#') ? "#" : "\\x";
    if (const std::optional<char> byte = byte_behind(text, lead)) return {*byte, lead.size() + 2};
  } else if (text.size() > 1) {
    const std::size_t named = std::string_view("\"\\bnrtv").find(text[1]);
    if (named != nowhere) return {std::string_view("\"\\\b\n\r\t\v")[named], 2};
  }
  return {text[0], 1};
}

bool has_right_look(field which, std::string_view value, bool is_quoted) {
  switch (which) {
    case field::number:
    case field::status: return is_numeric(value);
    case field::time: return !value.empty() && is_digit(value.front());
    case field::word: return !value.empty() && value.find(' ') == nowhere;
    case field::host:
    case field::server:
    case field::method: return is_quoted || value.find(' ') == nowhere;
    default: return true;
  }
}

/// Takes the name that follows a dollar sign, which may be in braces.
std::string_view take_variable(std::string_view& layout) {
  for (const std::string_view whole : {"uri$is_args$args", "uri$is_args$query_string"}) {
    if (!layout.starts_with(whole)) continue;
    layout.remove_prefix(whole.size());
    return "uri";
  }
  if (layout.starts_with('{')) return take_until(layout, '}').substr(1);
  const std::string_view name(layout.begin(), std::find_if(layout.begin(), layout.end(), [](char c) {
                                return !is_alphanumeric(c) && c != '_';
                              }));
  layout.remove_prefix(name.size());
  return name;
}

/// Such as "GET / HTTP/1.1", with its quotes.
bool has_request_line(std::string_view text) {
  const std::size_t version = text.find("HTTP/");
  const std::size_t quote = version != nowhere ? text.rfind('"', version) : nowhere;
  if (quote == nowhere) return false;
  text.remove_prefix(quote + 1);
  return !usual_method(take_until(text, ' ')).empty();
}

}  // namespace

std::size_t find_unescaped(std::string_view text, std::string_view end, escapes style) {
  for (std::size_t at = end.size() == 1 ? text.find(end.front()) : text.find(end);;
       at = text.find(end, at + 1)) {
    if (at == nowhere || style != escapes::backslash) return at;
    const std::size_t backslashes = at - (text.substr(0, at).find_last_not_of('\\') + 1);
    if (backslashes % 2 == 0) return at;
  }
}

void set_unescaped(entry& into, column where, std::string_view value, escapes style) {
  if (where.holds == field::ignored) return;
  const char sign = style == escapes::backslash ? '\\' : '#';
  if (style == escapes::none || value.find(sign) == nowhere) {
    into.set(where, value);
    return;
  }
  std::string plain;
  for (std::size_t at = 0; (at = value.find(sign)) != nowhere;) {
    const auto [byte, size] = escaped_byte(value.substr(at));
    plain.append(value.substr(0, at)) += byte;
    value.remove_prefix(at + size);
  }
  into.set(where, plain += value);
}

pattern::pattern(std::string_view layout, escapes style) : start_(take_until(layout, '$')), style_(style) {
  while (!layout.empty()) {
    const bool is_quoted = (parts_.empty() ? start_ : parts_.back().end).ends_with('"');
    const std::string_view name = take_variable(layout);
    if (layout.starts_with('$')) fail("nothing divides ${} from the next variable", printable(name));
    const column value = name == "host" ? column{field::host, 1} : column_named(bare_name(name));
    parts_.push_back({value, std::string(take_until(layout, '$')), is_quoted});
  }
  const auto has = [&](field which) {
    return std::ranges::any_of(parts_, [&](const part& each) { return each.value.holds == which; });
  };
  if (!has(field::time)) fail("it has no time; mark that with $time_local, $time_iso8601 or $msec");
  if (!has(field::request) && (!has(field::method) || (!has(field::target) && !has(field::path))))
    fail("it has no request; mark that with $request, or with $request_method and $request_uri");
}

std::size_t pattern::size_of(const part& next, std::string_view rest) const {
  if (next.end.empty()) return rest.size();
  std::size_t size = find_unescaped(rest, next.end, next.is_quoted ? style_ : escapes::none);
  if (!next.end.starts_with(' ')) return size;
  // These have spaces of their own: a list of addresses, and a time's zone.
  const auto goes_on = [&] {
    const std::string_view after = rest.substr(size + 1, 5);
    if (next.value.holds == field::ignored) return rest.substr(0, size).ends_with(',');
    return next.value.holds == field::time && after.size() == 5 && after.find_first_of("+-") == 0 &&
           is_numeric(after);
  };
  while (size != nowhere && goes_on()) size = rest.find(next.end, size + 1);
  return size;
}

bool pattern::read(std::string_view line, entry& into) const {
  if (!line.starts_with(start_)) return false;
  line.remove_prefix(start_.size());
  into.clear();
  for (const part& next : parts_) {
    const std::size_t size = size_of(next, line);
    const std::string_view value = line.substr(0, size);
    if (size == nowhere || !has_right_look(next.value.holds, value, next.is_quoted)) return false;
    // Such a value has run on into the next, so the line has more of them than the layout.
    if (next.is_quoted && !next.end.empty() && find_unescaped(value, "\" \"", style_) != nowhere)
      return false;
    // The last value has run on into the next line.
    if (next.end.empty() && has_request_line(value)) return false;
    if (next.value.holds < field::number) set_unescaped(into, next.value, value, style_);
    line.remove_prefix(size + next.end.size());
  }
  return line.empty();
}

}  // namespace cowrk::importers::logs
