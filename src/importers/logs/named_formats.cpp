#include "importers/logs/named_formats.hpp"

#include "text/digits.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk::importers::logs {
namespace {

/// CloudFront escapes these signs once more than the client did, and the percent sign too.
void remove_edge_escapes(entry& from) {
  constexpr std::string_view signs = " <>\"#%{}|\\^~[]`'";
  for (const field which : {field::path, field::query, field::referer, field::agent}) {
    std::string_view rest = from[which];
    if (rest.find('%') == std::string_view::npos) continue;
    std::string plain;
    for (std::size_t at = 0; (at = rest.find('%')) != std::string_view::npos;) {
      const std::optional<char> byte = byte_behind(rest.substr(at), "%");
      // In a target, that sign would start a fragment, which is never sent.
      const bool is_undone =
          byte && (which == field::agent || (signs.find(*byte) != std::string_view::npos && *byte != '#'));
      plain.append(rest.substr(0, at)) += is_undone ? *byte : '%';
      rest.remove_prefix(at + (is_undone ? 3 : 1));
    }
    plain += rest;
    // Its older logs have a user agent's escapes twice.
    from.set(which,
             which == field::agent && plain.find(' ') == std::string::npos ? percent_decode(plain) : plain);
  }
}

/// IIS writes a plus for each space. Two in a row are a space and the plus that crawlers put before a URL.
void restore_spaces(entry& in) {
  std::string agent(in[field::agent]);
  for (std::size_t at = 0; (at = agent.find('+', at)) != std::string::npos; at += 2) agent[at] = ' ';
  in.set(field::agent, agent);
}

/// The query for an object of parameters. What is nested deeper has no one form, and stays JSON.
std::string query_of(const json_document& document, json_document::position object) {
  std::string query;
  bool is_flat = document.is_object(object);
  document.for_each_member(object, [&](std::string_view name, json_document::position values) {
    for (const auto value : document.is_array(values) ? document.items(values) : std::vector{values}) {
      is_flat = is_flat && !document.is_object(value) && !document.is_array(value);
      append_percent_encoded(query += query.empty() ? "" : "&", name);
      append_percent_encoded(query += '=', document.string_of(value));
    }
  });
  return is_flat ? query : document.text_of(object);
}

}  // namespace

bool json_format::read(std::string_view line, entry& into) {
  if (!line.starts_with('{')) return false;
  document_.parse(line);
  if (!document_.find("")) return false;
  // Keys may be ids, of which there is no end.
  constexpr std::size_t most_keys = 10000;
  if (keys_.size() > most_keys) {
    names_ = {};
    keys_.assign(1, {});
  }
  last_key_ = 0;
  into.clear();
  read_members(0, into);
  if (into.has(field::edge)) remove_edge_escapes(into);
  return true;
}

json_format::key json_format::look_up_name() {
  text_pool::id& expected = keys_[last_key_].next;
  if (names_[expected] != name_) expected = names_.add(name_);
  last_key_ = expected;
  if (last_key_ == keys_.size()) {
    const std::string bare = bare_name(name_);
    keys_.push_back({column_named(bare), starts_known_name(bare)});
  }
  return keys_[last_key_];
}

void json_format::read_members(json_document::position object, entry& into) {
  const std::size_t parents_size = name_.size();
  document_.for_each_member(object, [&](std::string_view own_name, json_document::position value) {
    name_.resize(parents_size);
    name_ += own_name;
    const key known = look_up_name();
    if (known.value.holds == field::query &&
        (document_.is_object(value) || !document_.items(value).empty())) {
      into.set(known.value, query_of(document_, value));
    } else if (known.value.holds == field::parameters) {
      if (document_.is_object(value)) into.set(known.value, query_of(document_, value));
    } else if (document_.is_object(value)) {
      if (known.has_known_members) read_members(value, into);
    } else if (known.value.holds != field::ignored) {
      // Caddy has a list of values for each header.
      const std::vector<json_document::position> items = document_.items(value);
      if (!document_.is_array(value) || !items.empty())
        into.set(known.value, document_.string_of(items.empty() ? value : items.front()));
    }
  });
  name_.resize(parents_size);
}

void w3c_format::set_columns(std::string_view names) {
  columns_.clear();
  for (names = trim(names); !names.empty(); names = trim(names)) {
    const std::string_view name = names.substr(0, names.find_first_of(" \t"));
    columns_.push_back(column_named(bare_name(name)));
    names.remove_prefix(name.size());
  }
}

bool w3c_format::read(std::string_view line, entry& into) const {
  const char separator = line.find('\t') != std::string_view::npos ? '\t' : ' ';
  bool has_quotes = false;
  into.clear();
  for (const column& each : columns_) {
    if (line.empty()) return false;
    const std::size_t close = line.starts_with('"') ? line.find(std::string{'"', separator}, 1) : 0;
    const std::size_t end = std::min(line.find(separator, std::min(close, line.size())), line.size());
    const bool is_quoted = close > 0 && end > 1 && line[end - 1] == '"';
    into.set(each, is_quoted ? line.substr(1, end - 2) : line.substr(0, end));
    has_quotes = has_quotes || is_quoted;
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  if (into.has(field::edge)) {
    remove_edge_escapes(into);
  } else if (separator == ' ' && !has_quotes) {
    restore_spaces(into);
  }
  return !columns_.empty() && line.empty();
}

}  // namespace cowrk::importers::logs
