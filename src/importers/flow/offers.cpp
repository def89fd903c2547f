#include "importers/flow/offers.hpp"

#include <span>

#include "core/errors.hpp"
#include "net/url.hpp"
#include "secrets/credentials.hpp"
#include "text/percent_encoding.hpp"
#include "wire/request_writer.hpp"
#include "workloads/flow/capture.hpp"
#include "workloads/scenario/html_form.hpp"

namespace cowrk::importers {
namespace {

using flows::capture_definition;
using source = capture_definition::source;
using kind = value_part::kind;

/// So that the time grows no faster than the recording.
constexpr std::size_t most_of_a_value = 16;
constexpr std::size_t most_pages_searched = 5;

std::string letters_of(std::string_view text) {
  std::string letters = to_lower(text);
  std::erase_if(letters, [](char c) { return !is_alphanumeric(c); });
  return letters;
}

bool names_id(std::string_view label) {
  const std::string lower = to_lower(label);
  return lower.ends_with("_id") || lower.ends_with("-id") || label.ends_with("Id") || label.ends_with("ID") ||
         lower.ends_with("ids") ||
         equals_any_ignoring_case(label, {"id", "pk", "uid", "uuid", "key", "slug", "number", "ref"});
}

/// "item" for items, item_id and itemIds.
std::string stem_of(std::string_view label) {
  std::string stem = letters_of(label);
  for (const std::string_view ending : {"s", "id", "ie"}) {
    if (stem.ends_with(ending)) stem.resize(stem.size() - ending.size());
  }
  return stem;
}

std::string as_literal(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped.append(std::string_view(R"(\.+*?()|[]{}^$)").find(c) != std::string_view::npos ? "\\" : "") += c;
  return escaped;
}

/// Whether the capture, given the text that its source has, would find just that value.
bool finds(const capture_definition& how, std::string_view text, std::string_view value) {
  own_value found;
  return valid_utf8(how.regex) == how.regex && flows::capture(how).take(text, found) && found.text == value;
}

bool varies(std::string_view value) { return is_whole_number(value) || is_opaque(value); }

}  // namespace

void offers::add(std::size_t step, const std::string& value, capture_definition how, const std::string& label,
                 bool is_json_string) {
  const bool may_matter =
      is_opaque(value) || how.from == source::form || names_id(label) || secrets::is_credential_field(label);
  if (value.empty() || !may_matter) return;
  std::vector<offer*>& known = by_value_[value];
  if (known.size() == most_of_a_value) known.erase(known.begin() + 1);
  known.push_back(&all_.emplace_back(offer{step, std::move(how), label, is_json_string}));
}

void offers::add_url_parts(std::size_t step, const std::string& url, capture_definition how) {
  constexpr std::size_t longest_url = 4096;
  for (const value_part& part : parts_of_url(url.size() <= longest_url ? url : "")) {
    const bool is_segment = part.is == kind::segment;
    if (!varies(part.value) && (is_segment || !secrets::is_credential_field(part.label))) continue;
    how.regex = is_segment
                    ? fmt::format("/{}/([^/?#]+)", varies(part.label) ? "[^/]+" : as_literal(part.label))
                    : fmt::format("[?&]{}=([^&#]+)", as_literal(part.label));
    if (is_segment && part.label.empty()) how.regex = "^(?:[a-z]+://[^/]+)?/([^/?#]+)";
    how.is_percent_encoded = !is_segment || part.value.size() != part.end - part.start;
    add(step, part.value, how, is_segment ? stem_of(part.label) + "_id" : part.label);
  }
}

void offers::add_words(std::size_t step, const std::string& header, std::string_view text) {
  for (const bool with_base64 : {false, true}) {
    for (value_part& word : words_in(text, 0, text.size(), with_base64)) {
      if (is_opaque(word.value))
        words_.try_emplace(std::move(word.value), sighting{step, header, text, word.start});
    }
  }
}

void offers::add_header(std::size_t step, const std::string& name, const std::string& value) {
  if (equals_ignoring_case(name, "set-cookie")) {
    std::string_view cookie = value;
    const std::string key(trim(take_until(cookie, '=')));
    const std::string content(trim(take_until(cookie, ';')));
    add(step, content, {.from = source::cookie, .key = key}, key);
    if (percent_decode(content) != content)
      add(step, percent_decode(content), {.from = source::cookie, .key = key, .is_percent_encoded = true},
          key);
  } else if (equals_any_ignoring_case(name, {"location", "content-location"})) {
    add_url_parts(step, value, {.from = source::header, .key = name});
  } else if (wire::is_token(name) && !secrets::is_harmless_header(name)) {
    add(step, value, {.from = source::header, .key = name}, name);
    add_words(step, name, value);
  }
}

void offers::add_response(std::size_t step) {
  const recorded_request& request = requests_[step];
  const std::string& body = request.response_body;
  const std::vector<value_part> leaves = parts_of_json(body);
  for (const value_part& leaf : leaves) {
    const capture_definition how{.from = source::json, .key = leaf.pointer};
    add(step, leaf.value, how, leaf.label, leaf.is == kind::string);
    if (leaf.value.starts_with('/') || net::is_absolute_url(leaf.value)) add_url_parts(step, leaf.value, how);
  }
  if (contains_ignoring_case(request.response_type, "html")) {
    pages_.push_back(step);
    try {
      for (const auto& [name, value] : scenarios::html_hidden_fields(body))
        add(step, value, {.from = source::form, .key = name}, name);
    } catch (const setup_error&) {  // NOLINT(bugprone-empty-catch)
      // It is past the parser's limits, but its words can still be found.
    }
  }
  for (const auto& [name, value] : request.response_fields) add_header(step, name, value);
  // What is written into a script or a style sheet is the same in every visit.
  if (!contains_ignoring_case(request.response_type, "script") &&
      !contains_ignoring_case(request.response_type, "css"))
    add_words(step, "", body);
}

offer* offers::by_context(const std::string& value, const sighting& seen) {
  const std::string_view signs =
      value.find_first_of("+/=") != std::string::npos ? R"(([\w.~+/=-]+))" : R"(([\w.~-]+))";
  for (const std::size_t longest : {24, 48, 96}) {
    std::size_t from = seen.start - std::min(seen.start, longest);
    // Another value that varies must not get into the expression, nor must half of one.
    std::string label;
    for (const value_part& word : words_in(seen.text, from, seen.start, false)) {
      if (varies(word.value) || (word.start == from && from > 0)) {
        from = word.end;
      } else if (!equals_any_ignoring_case(word.value, {"content", "value"})) {
        label = word.value;
      }
    }
    const capture_definition how{
        .from = seen.header.empty() ? source::body : source::header,
        .key = seen.header,
        .regex =
            (from == 0 ? "^" : "") + as_literal(seen.text.substr(from, seen.start - from)).append(signs)};
    if (finds(how, seen.text, value))
      return by_value_[value].emplace_back(
          &all_.emplace_back(offer{seen.step, how, seen.header.empty() ? label : seen.header}));
  }
  return nullptr;
}

offer* offers::origin_of(const std::string& value, bool searches_text) {
  for (offer* each : by_value_[value]) {
    if ((is_opaque(value) || secrets::is_credential_field(each->label)) && is_sound(*each, value))
      return each;
  }
  // It is tried only once.
  const auto seen = searches_text ? words_.extract(value) : decltype(words_)::node_type();
  return seen ? by_context(value, seen.mapped()) : nullptr;
}

offer* offers::hidden_field(const value_part& sent) {
  const std::vector<offer*>& known = by_value_[sent.value];
  const auto found = std::find_if(known.rbegin(), known.rend(), [&](const offer* each) {
    return each->how.from == source::form && each->label == sent.label;
  });
  return found != known.rend() ? *found : nullptr;
}

bool offers::is_sound(const offer& given, const std::string& value) const {
  if (given.how.regex.empty() || !given.how.name.empty()) return true;
  const recorded_request& request = requests_[given.step];
  own_value found;
  return valid_utf8(given.how.regex) == given.how.regex &&
         flows::capture(given.how).find("\n" + wire::field_lines(request.response_fields).text,
                                        request.response_body, found) &&
         found.text == value;
}

int offers::affinity(const value_part& sent, const offer& given) const {
  if (!names_id(given.label)) return 0;
  const recorded_request& request = requests_[given.step];
  const std::string stem = stem_of(sent.label);
  const auto names_it = [&](std::string_view text) {
    return stem.size() > 2 && letters_of(text).find(stem) != std::string::npos;
  };
  const std::vector<value_part> path = parts_of_url(request.url.substr(0, request.url.find('?')));
  const int if_created = request.method != "GET" ? 1 : 0;
  if (names_it(given.how.key) || names_it(given.label)) return 6 + if_created;
  // An id deeper in the response may be that of something else.
  const bool is_own = std::ranges::count(given.how.key, '/') <= 2;
  const auto last =
      std::find_if(path.rbegin(), path.rend(), [](const value_part& each) { return !each.value.empty(); });
  if (last != path.rend() && names_it(last->value)) return 4 + (is_own ? 3 * if_created : 0);
  if (sent.is != kind::segment && !names_id(sent.label)) return 0;
  const bool is_unlikely = sent.value.size() >= 3 && std::ranges::any_of(sent.value, is_digit);
  return names_it(request.url) || letters_of(sent.label) == letters_of(given.label) || is_unlikely
             ? 1 + if_created
             : 0;
}

offer* offers::by_link(const value_part& sent) {
  if (sent.is != kind::segment || !is_whole_number(sent.value) || sent.label.empty() || varies(sent.label))
    return nullptr;
  const capture_definition how{.regex = fmt::format(R"(/{}/(\d+))", as_literal(sent.label))};
  const auto latest = std::span(pages_).last(std::min(pages_.size(), most_pages_searched));
  for (auto step = latest.rbegin(); step != latest.rend(); ++step) {
    if (finds(how, requests_[*step].response_body, sent.value))
      return &all_.emplace_back(offer{*step, how, stem_of(sent.label) + "_id"});
  }
  return nullptr;
}

offer* offers::id_for(const value_part& sent) {
  offer* best = nullptr;
  int most = 1;
  for (offer* each : by_value_[sent.value]) {
    const int fit = affinity(sent, *each);
    if (fit >= most && is_sound(*each, sent.value)) std::tie(best, most) = std::pair(each, fit);
  }
  return best != nullptr ? best : by_link(sent);
}

}  // namespace cowrk::importers
