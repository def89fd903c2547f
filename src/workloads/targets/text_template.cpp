#include "workloads/targets/text_template.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "net/url.hpp"

namespace cowrk::targets {
namespace {

bool is_json_literal(std::string_view text) {
  if (text == "true" || text == "false" || text == "null") return true;
  const auto take = [&](std::string_view any_of) {
    const bool found = !text.empty() && any_of.find(text.front()) != std::string_view::npos;
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&] {
    const std::size_t before = text.size();
    while (take("0123456789")) {
    }
    return text.size() < before;
  };
  take("-");
  if (!take("0") && !take_digits()) return false;
  if (take(".") && !take_digits()) return false;
  if (take("eE")) {
    take("+-");
    if (!take_digits()) return false;
  }
  return text.empty();
}

void append_escaped(std::string& out, std::string_view value, context where) {
  if (where == context::url) {
    net::append_percent_encoded(out, value);
  } else if (where == context::json_string) {
    append_json_escaped(out, value);
  } else if (where == context::json && !is_json_literal(value)) {
    append_json_escaped(out += '"', value);
    out += '"';
  } else if (where == context::xml) {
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
context context_after(std::string_view json, context before) {
  bool in_string = before == context::json_string;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\' && in_string) ++i;
  }
  return in_string ? context::json_string : context::json;
}

}  // namespace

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

context context_of_body(const std::string* content_type, std::string_view body) {
  body = trim(body);
  // A value that is the whole body lands in no other text.
  if (body.starts_with("{{") && !body.starts_with("{{{") && body.find("}}") == body.size() - 2)
    return context::raw;
  if (content_type != nullptr) {
    if (contains_ignoring_case(*content_type, "json")) return context::json;
    if (contains_ignoring_case(*content_type, "x-www-form-urlencoded")) return context::url;
    return contains_ignoring_case(*content_type, "xml") ? context::xml : context::raw;
  }
  if (body.starts_with('[') || (body.starts_with('{') && !body.starts_with("{{"))) return context::json;
  if (body.starts_with('<')) return context::xml;
  return body.find('=') != std::string_view::npos && body.find_first_of(" \n") == std::string_view::npos
             ? context::url
             : context::raw;
}

void text_template::append(std::string_view text, context where) {
  for (std::size_t open = text.find("{{"); open != std::string_view::npos; open = text.find("{{")) {
    // In {{{seq}}} the first brace is the text's own.
    while (text.substr(open + 2).starts_with('{')) ++open;
    const std::size_t close = text.find("}}", open);
    if (close == std::string_view::npos)
      fail("the placeholder at {} has no closing }}}}", quote(text.substr(open, 30)));
    append_literal(text.substr(0, open));
    if (where == context::json || where == context::json_string)
      where = context_after(text.substr(0, open), where);
    add_hole(trim(text.substr(open + 2, close - open - 2)), where);
    text.remove_prefix(close + 2);
  }
  append_literal(text);
}

void text_template::add_hole(std::string_view name, context where) {
  hole added{literals_.size(), where, hole::source::column, std::string(name)};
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
  holes_.push_back(std::move(added));
}

void text_template::list_columns(std::vector<std::string>& names) const {
  for (const hole& each : holes_) {
    if (each.from == hole::source::column &&
        std::find(names.begin(), names.end(), each.name) == names.end()) {
      names.push_back(each.name);
    }
  }
}

void text_template::bind(const data_table* data, std::vector<std::size_t>& in_headers) {
  for (hole& each : holes_) {
    // Whoever has a column named uuid means that one.
    if (data != nullptr && data->find_column(each.name)) each.from = hole::source::column;
    if (each.from != hole::source::column) continue;
    if (data == nullptr) {
      fail("unknown placeholder {}; use seq, uuid or rand:LOW:HIGH, or give its column with --data",
           quote(each.name));
    }
    each.column = data->column(each.name);
    if (each.where == context::header &&
        std::find(in_headers.begin(), in_headers.end(), each.column) == in_headers.end()) {
      in_headers.push_back(each.column);
    }
  }
}

void text_template::fill(const hole& each, std::string& out, const template_values& values) {
  if (each.from == hole::source::column) {
    append_escaped(out, values.data->cell(values.row, each.column), each.where);
  } else if (each.from == hole::source::uuid) {
    const std::array<char, 36> uuid = make_uuid(values.random);
    append_escaped(out, {uuid.data(), uuid.size()},
                   each.where == context::json ? context::json : context::raw);
  } else {
    const fmt::format_int number(each.from == hole::source::sequence
                                     ? static_cast<std::int64_t>(values.sequence)
                                     : values.random.between(each.lowest, each.highest));
    out.append(number.data(), number.size());
  }
}

void text_template::render(wire::spliced_text& out, const template_values& values) const {
  std::size_t copied = 0;
  for (const hole& each : holes_) {
    out.share(literal_text().substr(copied, each.offset - copied));
    copied = each.offset;
    fill(each, out.own, values);
  }
  out.share(literal_text().substr(copied));
}

void text_template::render(std::string& out, const template_values& values) const {
  std::size_t copied = 0;
  for (const hole& each : holes_) {
    out.append(literals_, copied, each.offset - copied);
    copied = each.offset;
    fill(each, out, values);
  }
  out.append(literals_, copied);
}

}  // namespace cowrk::targets
