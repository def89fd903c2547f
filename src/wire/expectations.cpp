#include "wire/expectations.hpp"

#include <array>
#include <cstring>

#include "core/errors.hpp"
#include "text/json_document.hpp"
#include "text/json_literal.hpp"
#include "text/units.hpp"
#include "wire/fields.hpp"
#include "wire/grpc/opaque_any.hpp"
#include "wire/parsed_json.hpp"

namespace cowrk::wire {
namespace {

/// Whether it is the value, or an item of that list, with or without its parameters.
bool has_item(std::string_view value, std::string_view wanted) {
  if (value == wanted) return true;
  while (!value.empty()) {
    std::string_view item = trim(take_until(value, ','));
    if (item == wanted || trim(take_until(item, ';')) == wanted) return true;
  }
  return false;
}

/// Faster than `find` where the first letter is common, as a quote is in JSON.
bool holds_text(std::string_view text, std::string_view part) {
  return text.size() >= part.size() && memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

bool is_json_value(const detail::json_document& document, detail::json_document::position value,
                   std::string_view wanted) {
  if (!wanted.empty() && document.string_of(value) == wanted) return true;
  const std::string text = document.text_of(value);
  if (text == (wanted.empty() ? R"("")" : wanted)) return true;
  // Longer numbers may differ and still be the same double.
  constexpr std::size_t exact_digits = 15;
  if (const std::optional<double> number = document.number_of(value)) {
    return std::max(text.size(), wanted.size()) <= exact_digits && is_json_literal(wanted) &&
           number == parse_number<double>(wanted);
  }
  if (wanted.find_first_of("\"[{") != 0) return false;
  detail::json_document typed;
  typed.parse(wanted);
  const auto whole = typed.find("");
  return whole && typed.text_of(*whole) == text;
}

}  // namespace

error status_cause(unsigned status) {
  static const auto names = [] {
    std::array<std::string, status_set().size()> all;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = fmt::format("status_{}", i);
    return all;
  }();
  return error(names.at(status).c_str());
}

void expectations::add_statuses(std::string_view list) {
  lists_statuses_ = true;
  if (std::exchange(replaces_statuses_, false)) accepted_ = statuses(0, 0);
  for (const std::string_view item : split(list, ',')) {
    const std::optional<status_range> range = parse_status_range(item);
    if (!range) fail("{} is not a status or a class; write them like 200,404,3xx", quote(item));
    accepted_ |= statuses(range->first, range->last);
  }
  if (sufficient_.any()) sufficient_ = accepted_;
}

void expectations::accept_redirects() noexcept {
  if (lists_statuses_) return;
  accepted_ |= statuses(300, 399);
  if (sufficient_.any()) sufficient_ = accepted_;
}

void expectations::add_header(std::string_view line) {
  auto [name, value] = parse_field(line.find(':') == std::string_view::npos ? std::string(line) + ':' : line);
  headers_.push_back({to_lower(name), value.empty() ? std::nullopt : std::optional(std::move(value))});
  sufficient_.reset();
}

void expectations::add_text(std::string_view text) {
  if (text.empty()) fail("it is empty, so any body would pass");
  texts_.emplace_back(text);
  longest_text_ = std::max(longest_text_, text.size());
  sufficient_.reset();
}

void expectations::add_json(std::string_view condition) {
  const std::size_t equals = condition.find('=');
  const std::string_view pointer = condition.substr(0, equals);
  if (condition.empty() || (!pointer.empty() && !pointer.starts_with('/')))
    fail("{} is not a JSON Pointer; write it like /state=ok or /items/0/id", quote(pointer));
  values_.push_back({std::string(pointer), std::nullopt, std::string(condition)});
  if (equals != std::string_view::npos) values_.back().value = condition.substr(equals + 1);
  sufficient_.reset();
}

void expectations::add(std::string_view name, std::string_view value) {
  constexpr std::array adders{&expectations::add_statuses, &expectations::add_header, &expectations::add_text,
                              &expectations::add_json};
  const auto* found = std::find(expectation_names.begin(), expectation_names.end(), name);
  (this->*adders.at(static_cast<std::size_t>(found - expectation_names.begin())))(value);
}

std::string expectations::key() const {
  std::string text = accepted_.to_string() + (lists_statuses_ ? "+" : "-") + join(texts_, "\n");
  for (const auto* list : {&headers_, &values_}) {
    for (const named_value& each : *list)
      text += fmt::format("\n{}{}{}", each.name, each.value ? "=" : "", each.value.value_or(""));
  }
  return text;
}

miss expectations::judge_head(unsigned status, std::string_view head) const {
  if (!accepts(status) && status / 100 == 3 && !lists_statuses_)
    return {status_cause(status), "a redirect is right only with --follow-redirects or --expect-status"};
  if (!accepts(status)) return {status_cause(status)};
  for (const named_value& wanted : headers_) {
    bool found = false;
    for_each_value(head, wanted.name, [&](std::string_view value) {
      found = found || !wanted.value || has_item(value, *wanted.value);
    });
    if (!found)
      return {
          error("wrong_header"),
          (wanted.value ? "expected another value of the header " : "expected the header ") + wanted.name};
  }
  return {};
}

void expectations::start(search& state) const {
  state.found.assign(texts_.size(), false);
  state.had_value.assign(values_.size(), false);
  state.tail.clear();
}

void expectations::feed(search& state, std::string_view piece) const {
  if (std::find(state.found.begin(), state.found.end(), false) == state.found.end()) return;
  const std::size_t overlap = longest_text_ - 1;
  state.tail += piece.substr(0, overlap);
  for (std::size_t i = 0; i < texts_.size(); ++i)
    state.found[i] = state.found[i] || holds_text(piece, texts_[i]) || holds_text(state.tail, texts_[i]);
  if (piece.size() > overlap) state.tail = piece.substr(piece.size() - overlap);
  state.tail.erase(0, state.tail.size() - std::min(state.tail.size(), overlap));
}

miss expectations::judge_texts(const search& state) const {
  for (std::size_t i = 0; i < texts_.size(); ++i) {
    if (!state.found[i]) return {error("wrong_body"), "expected the text " + texts_[i]};
  }
  return {};
}

miss expectations::judge_event(search& state, std::string_view json) const {
  if (values_.empty()) return {};
  const parsed_json parsed(json);
  const detail::json_document& document = parsed.document();
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const named_value& wanted = values_[i];
    const auto value = document.find(wanted.name);
    if (!value && wanted.value && leads_into_opaque_any(json, document, wanted.name))
      return miss_in_opaque_any(wanted.typed);
    if (!value) continue;
    if (!wanted.value || is_json_value(document, *value, *wanted.value)) {
      state.had_value[i] = true;
    } else if (document.text_of(*value) != "null") {
      return {error("wrong_json"), "expected " + wanted.typed};
    }
  }
  return {};
}

miss expectations::judge_events(const search& state) const {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (!state.had_value[i]) return {error("wrong_json"), "expected " + values_[i].typed};
  }
  return judge_texts(state);
}

miss expectations::judge_message(search& state, std::string_view message) const {
  start(state);
  feed(state, message);
  return judge_body(state, message);
}

bool expectations::depend_on_opaque_any(const search& state, std::string_view json, bool is_event) const {
  bool depends = false;
  for (std::size_t i = 0; i < texts_.size(); ++i)
    depends = depends || (!state.found[i] && !holds_text(json, texts_[i]));
  const parsed_json parsed(json);
  const detail::json_document& document = parsed.document();
  for (const named_value& wanted : values_) {
    const auto value = document.find(wanted.name);
    if (value && (!wanted.value || is_json_value(document, *value, *wanted.value))) continue;
    const std::string text = value ? document.text_of(*value) : "null";
    if (leads_into_opaque_any(json, document, wanted.name) || holds_text(text, opaque_any_member)) {
      depends = true;
    } else if (!is_event || text != "null") {
      // It is wrong whatever they hold.
      return false;
    }
  }
  return depends;
}

miss expectations::judge_body(const search& state, std::string_view body) const {
  if (miss absent = judge_texts(state); absent.cause || values_.empty()) return absent;
  const parsed_json parsed(body);
  const detail::json_document& document = parsed.document();
  for (const named_value& wanted : values_) {
    const auto value = document.find(wanted.name);
    if (value && (!wanted.value || is_json_value(document, *value, *wanted.value))) continue;
    if (leads_into_opaque_any(body, document, wanted.name)) return miss_in_opaque_any(wanted.typed);
    return {error(document.find("") ? "wrong_json" : "not_json"), "expected " + wanted.typed};
  }
  return {};
}

}  // namespace cowrk::wire
