#include "text/text_template.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/errors.hpp"
#include "text/hidden_values.hpp"
#include "text/json_literal.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

void append_escaped(std::string& out, std::string_view value, text_context where) {
  if (where == text_context::url || where == text_context::form) {
    append_percent_encoded(out, value);
  } else if (where == text_context::url_part) {
    out += escape_target(value);
  } else if (where == text_context::json_string) {
    append_json_escaped(out, value);
  } else if (where == text_context::json && !is_json_literal(value)) {
    append_json_escaped(out += '"', value);
    out += '"';
  } else if (where == text_context::xml) {
    for (const char c : value) {
      if (std::string_view("<>&\"'").find(c) == std::string_view::npos) {
        out += c;
      } else {
        out += fmt::format("&#{};", static_cast<int>(c));
      }
    }
  } else {
    out += value;
  }
}

/// A value that has come from JSON keeps its type there.
void append_typed(std::string& out, std::string_view value, data_table::type type, text_context where) {
  if (where != text_context::json || type == data_table::type::unknown) {
    append_escaped(out, value, where);
  } else if (type == data_table::type::string) {
    append_json_escaped(out += '"', value);
    out += '"';
  } else {
    out += value.empty() ? "null" : value;
  }
}

/// A random UUID, version 4.
std::array<char, 36> make_uuid(random_source& random) {
  std::array<char, 36> text{};
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == 0 || i == 19) bits = random();
    if (i == 8 || i == 13 || i == 18 || i == 23) {
      text[i] = '-';
      continue;
    }
    text[i] = "0123456789abcdef"[i == 19 ? 8 + bits % 4 : bits % 16];
    bits /= 16;
  }
  text[14] = '4';
  return text;
}

/// Follows JSON text far enough to know whether it stops inside a string.
text_context context_after(std::string_view json, text_context before) {
  bool in_string = before == text_context::json_string;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\' && in_string) ++i;
  }
  return in_string ? text_context::json_string : text_context::json;
}

/// Whether `text`, which follows two opening braces, goes on as a placeholder that needs no data.
bool starts_known_placeholder(std::string_view text) {
  if (text.starts_with('"')) return text.substr(std::min(text.find('"', 1), text.size())).starts_with("\"}}");
  const std::size_t end = std::min(text.find_first_of("{}\n"), text.size());
  if (!text.substr(end).starts_with("}}")) return false;
  std::string_view name = trim(text.substr(0, end));
  if (name.starts_with("raw:")) name = trim(name.substr(4));
  return is_number_placeholder(name) || name == "uuid" || name.starts_with("env:");
}

std::size_t find_placeholder(std::string_view text, std::size_t from, placeholders wanted) {
  if (wanted == placeholders::none) return std::string_view::npos;
  for (std::size_t open = 0; (open = text.find("{{", from)) != std::string_view::npos; from = open + 2) {
    // In {{{seq}}} the first brace is the text's own.
    while (text.substr(open + 2).starts_with('{')) ++open;
    if (wanted == placeholders::all || starts_known_placeholder(text.substr(open + 2))) return open;
  }
  return std::string_view::npos;
}

zipf_distribution parse_zipf(std::string_view name) {
  const auto parts = split(name, ':');
  const auto lowest = parse_number<std::int64_t>(parts[1]);
  const auto highest = parts.size() > 2 ? parse_number<std::int64_t>(parts[2]) : std::nullopt;
  const auto exponent = parse_number<double>(parts.size() > 3 ? parts[3] : "1");
  if (parts.size() > 4 || !lowest || !highest || !exponent) {
    fail("{} is not a range of whole numbers, with or without an exponent; write it like {} or {}",
         quote(name), "{{zipf:1:1000}}", "{{zipf:1:1000:0.8}}");
  }
  try {
    return {*lowest, *highest, *exponent};
  } catch (const setup_error& problem) {
    fail("in {}: {}", quote(name), problem.what());
  }
}

}  // namespace

bool is_number_placeholder(std::string_view name) {
  return name == "seq" || name.starts_with("rand:") || name.starts_with("zipf:");
}

bool has_placeholder(std::string_view text, placeholders wanted) {
  return find_placeholder(text, 0, wanted) != std::string_view::npos;
}

void append_json_escaped(std::string& out, std::string_view text) {
  for (const char c : text) {
    if (is_control(c)) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
  }
}

std::string escape_braces(std::string_view text) {
  std::string escaped;
  for (std::size_t at = 0; (at = text.find("{{")) != std::string_view::npos; text.remove_prefix(at + 2))
    escaped.append(text.substr(0, at)).append(R"({{"{{"}})");
  return escaped.append(text);
}

std::string fill_constants(std::string_view text, text_context where, placeholders wanted,
                           const variables& known) {
  text_template whole;
  whole.append(text, where, wanted);
  whole.fill_in(known);
  if (std::optional<std::string> filled = whole.constant_text()) return std::move(*filled);
  std::vector<std::string> names;
  whole.list_columns(names);
  fail(
      "{} would not be filled in here; only {{{{env:NAME}}}} and the names of --var can be, and "
      "--no-template sends it as it is",
      names.empty() ? "a placeholder" : "the placeholder " + quote(names.front()));
}

text_context context_of_body(const std::string* content_type, std::string_view body) {
  body = trim(body);
  // A value that is the whole body lands in no other text.
  if (body.starts_with("{{") && !body.starts_with("{{{") && body.find("}}") == body.size() - 2)
    return text_context::raw;
  if (content_type != nullptr) {
    if (contains_ignoring_case(*content_type, "json")) return text_context::json;
    if (contains_ignoring_case(*content_type, "x-www-form-urlencoded")) return text_context::form;
    return contains_ignoring_case(*content_type, "xml") ? text_context::xml : text_context::raw;
  }
  if (body.starts_with('[') || (body.starts_with('{') && !body.starts_with("{{"))) return text_context::json;
  if (body.starts_with('<')) return text_context::xml;
  return body.find('=') != std::string_view::npos && body.find_first_of(" \n") == std::string_view::npos
             ? text_context::form
             : text_context::raw;
}

void text_template::append(std::string_view text, text_context where, placeholders wanted) {
  own_ += text;
  find_holes(own_.size() - text.size(), where, wanted);
}

void text_template::adopt(std::shared_ptr<const std::string> text, text_context where, placeholders wanted) {
  adopted_ = std::move(text);
  find_holes(0, where, wanted);
}

void text_template::find_holes(std::size_t from, text_context where, placeholders wanted) {
  const std::string_view all = text();
  for (std::size_t open = 0; (open = find_placeholder(all, from, wanted)) != std::string_view::npos;) {
    const bool is_quoted = all.substr(open + 2).starts_with('"');
    std::size_t close = all.find(is_quoted ? "\"}}" : "}}", is_quoted ? open + 3 : open);
    if (is_quoted && close != std::string_view::npos) ++close;
    if (close == std::string_view::npos)
      fail("the placeholder at {} has no closing }}}}", quote(all.substr(open, 30)));
    if (where == text_context::json || where == text_context::json_string)
      where = context_after(all.substr(from, open - from), where);
    from = close + 2;
    add_hole(open, from, where);
  }
}

void text_template::add_hole(std::size_t start, std::size_t end, text_context where) {
  std::string_view name = trim(text().substr(start + 2, end - start - 4));
  if (text()[start + 2] == '"') {
    holes_.push_back(
        {start, end, where, hole::source::constant, std::string(name.substr(1, name.size() - 2))});
    return;
  }
  // A URL's letters beyond ASCII have been escaped, also those in a column's name.
  const std::string decoded = where == text_context::url ? percent_decode(name) : std::string(name);
  name = decoded;
  if (name.starts_with("raw:")) {
    name = trim(name.substr(4));
    if (where != text_context::header)
      where = where == text_context::url ? text_context::url_part : text_context::raw;
  }
  hole added{start, end, where, hole::source::column, std::string(name)};
  if (name.starts_with("env:")) {
    const std::string variable(trim(name.substr(4)));
    make_constant(added, hidden_value_of(variable), "environment variable", variable);
  }
  if (name.empty()) fail("a placeholder has no name; write it like {{{{seq}}}}");
  if (name == "seq") added.from = hole::source::sequence;
  if (name == "uuid") added.from = hole::source::uuid;
  if (name.starts_with("rand:")) {
    const auto parts = split(name, ':');
    const auto lowest = parse_number<std::int64_t>(parts[1]);
    const auto highest = parse_number<std::int64_t>(parts.back());
    if (parts.size() != 3 || !lowest || !highest || *lowest > *highest) {
      fail("{} is not a range of whole numbers; write it like {{{{rand:1:1000}}}}", quote(name));
    }
    added.from = hole::source::random;
    added.lowest = *lowest;
    added.highest = *highest;
  }
  if (name.starts_with("zipf:")) {
    added.from = hole::source::zipf;
    added.zipf = std::make_shared<const zipf_distribution>(parse_zipf(name));
  }
  holes_.push_back(std::move(added));
}

void text_template::make_constant(hole& each, std::string_view value, std::string_view kind,
                                  std::string_view name) {
  if (each.where == text_context::header && !is_field_value(value))
    fail("the {} {} holds a line break, and cannot go into a header", kind, quote(name));
  each.from = hole::source::constant;
  each.name.clear();
  append_escaped(each.name, value, each.where);
}

void text_template::fill_in(const variables& known) {
  for (hole& each : holes_) {
    if (const std::string* value = each.from == hole::source::column ? known.find(each.name) : nullptr)
      make_constant(each, *value, "variable", each.name);
  }
}

std::optional<std::string> text_template::constant_text() const {
  if (std::any_of(holes_.begin(), holes_.end(),
                  [](const hole& each) { return each.from != hole::source::constant; }))
    return std::nullopt;
  std::string filled;
  random_source unused(0);
  render(filled, {0, 0, nullptr, unused});
  return filled;
}

std::string text_template::sketch(const std::function<std::string(const std::string&)>& stand_in) const {
  std::string drawn;
  std::size_t done = 0;
  for (const hole& each : holes_) {
    drawn += text().substr(done, each.start - done);
    drawn += each.from == hole::source::constant ? each.name : stand_in(each.name);
    done = each.end;
  }
  return drawn.append(text().substr(done));
}

bool text_template::has_columns() const {
  return std::any_of(holes_.begin(), holes_.end(),
                     [](const hole& each) { return each.from == hole::source::column; });
}

bool text_template::has_raw_values() const {
  return std::any_of(holes_.begin(), holes_.end(), [](const hole& each) {
    return each.from == hole::source::column && each.where == text_context::raw;
  });
}

void text_template::list_columns(std::vector<std::string>& names) const {
  for (const hole& each : holes_) {
    if (each.from == hole::source::column) names.push_back(each.name);
  }
}

void text_template::bind_own(
    const std::function<std::optional<std::size_t>(const std::string&, text_context)>& place_of) {
  for (hole& each : holes_) {
    if (each.from == hole::source::constant) continue;
    if (const std::optional<std::size_t> place = place_of(each.name, each.where)) {
      each.from = hole::source::own;
      each.column = *place;
    }
  }
}

void text_template::bind(const data_table* data, std::vector<std::size_t>& in_headers) {
  for (hole& each : holes_) {
    if (each.from == hole::source::constant || each.from == hole::source::own) continue;
    // Whoever has a column named uuid means that one.
    if (data != nullptr && data->find_column(each.name)) each.from = hole::source::column;
    if (each.from != hole::source::column) continue;
    if (data == nullptr) {
      fail(
          "unknown placeholder {}; use seq, uuid, rand:LOW:HIGH, zipf:LOW:HIGH or env:NAME, give its column "
          "with --data, or write literal braces as {{{{\"{{{{\"}}}}",
          quote(each.name));
    }
    each.column = data->column(each.name);
    if (each.where == text_context::header) in_headers.push_back(each.column);
  }
}

void text_template::fill(const hole& each, std::string& out, const template_values& values) {
  if (each.from == hole::source::column) {
    append_typed(out, values.data->cell(values.row, each.column),
                 values.data->type_of(values.row, each.column), each.where);
  } else if (each.from == hole::source::own) {
    append_typed(out, values.own[each.column].text, values.own[each.column].type, each.where);
  } else if (each.from == hole::source::constant) {
    out += each.name;
  } else if (each.from == hole::source::uuid) {
    const std::array<char, 36> uuid = make_uuid(values.random);
    append_escaped(out, {uuid.data(), uuid.size()},
                   each.where == text_context::json ? text_context::json : text_context::raw);
  } else if (each.from == hole::source::zipf) {
    const fmt::format_int number((*each.zipf)(values.random));
    out.append(number.data(), number.size());
  } else {
    const fmt::format_int number(each.from == hole::source::sequence
                                     ? static_cast<std::int64_t>(values.sequence)
                                     : values.random.between(each.lowest, each.highest));
    out.append(number.data(), number.size());
  }
}

std::size_t text_template::copied_size(std::size_t copy_limit) const {
  const auto copied = [&](std::size_t size) { return size <= copy_limit ? size : 0; };
  std::size_t total = holes_.size();
  std::size_t done = 0;
  for (const hole& each : holes_) total += copied(each.start - std::exchange(done, each.end));
  return total + copied(text().size() - done);
}

template <class Literal, class Value>
void text_template::for_each_piece(Literal literal, Value value) const {
  const std::string_view all = text();
  std::size_t done = 0;
  for (const hole& each : holes_) {
    literal(all.substr(done, each.start - done));
    done = each.end;
    value(each);
  }
  literal(all.substr(done));
}

void text_template::render(spliced_text& out, const template_values& values) const {
  for_each_piece([&](std::string_view piece) { out.share(piece); },
                 [&](const hole& each) { fill(each, out.own, values); });
}

void text_template::render(std::string& out, const template_values& values) const {
  for_each_piece([&](std::string_view piece) { out += piece; },
                 [&](const hole& each) { fill(each, out, values); });
}

void text_template::render(std::string& out, const template_values& values,
                           std::vector<text_range>& varying) const {
  varying.clear();
  for_each_piece([&](std::string_view piece) { out += piece; },
                 [&](const hole& each) {
                   const std::size_t start = out.size();
                   fill(each, out, values);
                   if (each.from != hole::source::constant) varying.push_back({start, out.size()});
                 });
}

}  // namespace cowrk
