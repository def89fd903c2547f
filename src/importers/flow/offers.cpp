#include "importers/flow/offers.hpp"

#include "core/errors.hpp"
#include "net/url.hpp"
#include "secrets/credentials.hpp"
#include "text/percent_encoding.hpp"
#include "wire/fields.hpp"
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

/// Whether it names an id without saying of what.
bool is_plain_id(std::string_view label) {
  return equals_any_ignoring_case(label,
                                  {"id", "_id", "ids", "pk", "uid", "uuid", "key", "slug", "number", "ref"});
}

bool names_id(std::string_view label) {
  const std::string lower = to_lower(label);
  return lower.ends_with("_id") || lower.ends_with("-id") || label.ends_with("Id") || label.ends_with("ID") ||
         lower.ends_with("ids") || lower.ends_with("[id]") || is_plain_id(label);
}

/// What the response says that it is the id of: "owner" for /owner/id, and nothing for /data/0/id.
std::string_view owner_of(const offer& given) {
  if (!is_plain_id(given.label)) return given.label;
  if (given.how.from != source::json) return {};
  const std::vector<std::string_view> path = split(given.how.key, '/');
  const auto found = std::find_if(path.rbegin(), path.rend(), [](std::string_view key) {
    return !is_plain_id(key) && !is_whole_number(key) &&
           !equals_any_ignoring_case(key, {"data", "result", "results", "payload", "node", "nodes", "edges"});
  });
  return found != path.rend() ? *found : std::string_view();
}

std::map<std::string_view, std::string_view> numbers_in_links(std::string_view page) {
  constexpr std::size_t longest_segment = 64;
  std::map<std::string_view, std::string_view> numbers;
  take_until(page, '/');
  while (!page.empty()) {
    const std::string_view segment = take_until(page, '/');
    const std::string_view digits = page.substr(0, page.find_first_not_of("0123456789"));
    if (!digits.empty() && segment.size() <= longest_segment) numbers.try_emplace(segment, digits);
  }
  return numbers;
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

/// Whether its expression, if it has one for a URL, finds just that value there.
bool is_sound(const offer& given, std::string_view value) {
  return !given.url || !given.how.name.empty() || finds(given.how, *given.url, value);
}

bool varies(std::string_view value) { return is_whole_number(value) || is_opaque(value); }

}  // namespace

void offers::add(const std::string& value, offer given) {
  const bool may_matter = is_opaque(value) || given.how.from == source::form || names_id(given.label) ||
                          secrets::is_credential_field(given.label);
  if (value.empty() || !may_matter) return;
  std::vector<offer*>& known = by_value_[value];
  if (known.size() == most_of_a_value) known.erase(known.begin() + 1);
  known.push_back(&all_.emplace_back(std::move(given)));
}

void offers::add_url_parts(std::size_t step, const std::string& url, capture_definition how) {
  constexpr std::size_t longest_url = 4096;
  if (url.size() > longest_url) return;
  const auto whole = std::make_shared<const std::string>(url);
  for (const value_part& part : parts_of_url(url)) {
    const bool is_segment = part.is == kind::segment;
    if (!varies(part.value) && (is_segment || !secrets::is_credential_field(part.label))) continue;
    how.regex = is_segment
                    ? fmt::format("/{}/([^/?#]+)", varies(part.label) ? "[^/]+" : as_literal(part.label))
                    : fmt::format("[?&]{}=([^&#]+)", as_literal(part.label));
    if (is_segment && part.label.empty()) how.regex = "^(?:[a-z]+://[^/]+)?/([^/?#]+)";
    how.escapes = !is_segment || part.value.size() != part.end - part.start
                      ? capture_definition::coding::url
                      : capture_definition::coding::none;
    add(part.value, {step, how, is_segment ? stem_of(part.label) + "_id" : part.label, false, whole});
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
    add(content, {step, {.from = source::cookie, .key = key}, key});
    if (percent_decode(content) != content)
      add(percent_decode(content),
          {step, {.from = source::cookie, .key = key, .escapes = capture_definition::coding::url}, key});
  } else if (equals_any_ignoring_case(name, {"location", "content-location"})) {
    add_url_parts(step, value, {.from = source::header, .key = name});
  } else if (wire::is_token(name) && !secrets::is_harmless_header(name)) {
    add(value, {step, {.from = source::header, .key = name}, name});
    add_words(step, name, value);
  }
}

void offers::add_response(std::size_t step) {
  const recorded_request& request = requests_[step];
  const std::string& body = request.response_body;
  const std::vector<value_part> leaves = parts_of_json(body);
  for (const value_part& leaf : leaves) {
    const capture_definition how{.from = source::json, .key = leaf.pointer};
    add(leaf.value, {step, how, leaf.label, leaf.is == kind::string});
    if (leaf.value.starts_with('/') || net::is_absolute_url(leaf.value)) add_url_parts(step, leaf.value, how);
  }
  if (contains_ignoring_case(request.response_type, "html")) {
    if (pages_.size() == most_pages_searched) pages_.pop_back();
    pages_.push_front({step, numbers_in_links(body)});
    try {
      for (const auto& [name, value] : scenarios::html_hidden_fields(body))
        add(value, {step, {.from = source::form, .key = name}, name});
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

int offers::affinity(const value_part& sent, const offer& given) const {
  if (!names_id(given.label)) return 0;
  const recorded_request& request = requests_[given.step];
  const std::string stem = stem_of(sent.label);
  const auto names_it = [&](std::string_view text) {
    return stem.size() > 2 && letters_of(text).find(stem) != std::string::npos;
  };
  const int if_created = request.method != "GET" ? 1 : 0;
  const std::string_view owner = owner_of(given);
  if (names_it(owner)) return 6 + if_created;
  const bool may_be_id = sent.is == kind::segment || names_id(sent.label);
  const bool is_unlikely = sent.value.size() >= 3 && std::ranges::any_of(sent.value, is_digit);
  // A name such as owner_id says that it is the id of something else.
  if (!is_plain_id(given.label))
    return may_be_id && (is_unlikely || letters_of(sent.label) == letters_of(given.label)) ? 1 : 0;
  const std::vector<value_part> path = parts_of_url(request.url.substr(0, request.url.find('?')));
  const auto last =
      std::find_if(path.rbegin(), path.rend(), [](const value_part& each) { return !each.value.empty(); });
  if (last != path.rend() && names_it(last->value)) return owner.empty() ? 5 + 2 * if_created : 4;
  return may_be_id &&
                 (names_it(request.url) || letters_of(sent.label) == letters_of(given.label) || is_unlikely)
             ? 1 + if_created + (owner.empty() ? 1 : 0)
             : 0;
}

offer* offers::by_link(const value_part& sent) {
  if (sent.is != kind::segment || !is_whole_number(sent.value) || sent.label.empty() || varies(sent.label))
    return nullptr;
  const capture_definition how{.regex = fmt::format(R"(/{}/(\d+))", as_literal(sent.label))};
  if (valid_utf8(how.regex) != how.regex) return nullptr;
  for (const page& each : pages_) {
    const auto found = each.numbers.find(sent.label);
    if (found != each.numbers.end() && found->second == sent.value)
      return &all_.emplace_back(offer{each.step, how, stem_of(sent.label) + "_id"});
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
