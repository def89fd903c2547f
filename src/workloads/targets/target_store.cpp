#include "workloads/targets/target_store.hpp"

#include <bit>
#include <tuple>

#include "text/percent_encoding.hpp"

namespace cowrk::targets {
namespace {

bool is_literal(std::string_view text) { return text.find("{{") == std::string_view::npos; }

/// Whether its own texts are sent just as they are.
bool can_share(const target_store::outline& each) {
  return each.path.starts_with('/') && is_literal(each.path) && is_escaped_target(each.path) &&
         each.path.find('#') == std::string_view::npos && std::ranges::all_of(each.headers, is_literal);
}

/// Nothing if it has more than an outline can hold.
std::optional<target_store::outline> outline_of(const target& whole) {
  target_store::outline made{.method = whole.method,
                             .weight = whole.weight,
                             .path = whole.location,
                             .at = whole.at,
                             .line = whole.line};
  if (whole.has_own_body()) return std::nullopt;
  if (!whole.details) return made;
  made.name = whole.details->name;
  for (const auto& [field, value] : whole.details->fields) {
    if (!made.add_header(field, value)) return std::nullopt;
  }
  for (const auto& [key, value] : whole.details->expected) {
    if (key != "expect-status" || !made.statuses.empty()) return std::nullopt;
    made.statuses = value;
  }
  return made;
}

template <class Number>
void append_bytes(std::string& key, Number number) {
  key.append(std::bit_cast<std::array<char, sizeof number>>(number).data(), sizeof number);
}

}  // namespace

bool target_store::outline::add_header(std::string_view field, std::string_view value) {
  if (value.empty()) return false;
  for (std::size_t i = headers.size(); i > 0 && headers[i - 1].empty(); --i) {
    if (field == varying_headers[i - 1]) {
      headers[i - 1] = value;
      return true;
    }
  }
  const auto is_empty = [](std::string_view text) { return text.empty(); };
  if (field != "Host" || !host.empty() || !std::ranges::all_of(headers, is_empty)) return false;
  host = value;
  return true;
}

target_store::target_store(std::vector<target> all) {
  for (target& each : all) add(std::move(each));
}

void target_store::add(target added) {
  const auto kind = static_cast<std::uint32_t>(kinds_.size());
  if (const std::optional<outline> parts = outline_of(added); parts && can_share(*parts)) {
    if (add_to_known_kind(*parts)) return;
    texts_->keys.add(key_of(*parts));
    kind_of_key_.push_back(kind);
    add_entry(*parts, kind);
  } else {
    add_entry({.at = added.at, .line = added.line}, kind);
  }
  kinds_.push_back(std::move(added));
}

bool target_store::add_to_known_kind(const outline& added) {
  const std::optional<text_pool::id> key = can_share(added) ? texts_->keys.find(key_of(added)) : std::nullopt;
  if (key) add_entry(added, kind_of_key_[*key]);
  return key.has_value();
}

std::string_view target_store::key_of(const outline& added) {
  key_.clear();
  append_bytes(key_, added.weight);
  for (const std::string_view value : added.headers) key_ += value.empty() ? '-' : '+';
  // Only a name may hold a line break, so it comes last.
  for (const std::string_view part : {added.method, added.host, added.statuses}) key_.append(part) += '\n';
  return key_ += added.name;
}

void target_store::add_entry(const outline& added, std::uint32_t kind) {
  entry& own = entries_.emplace_back(entry{added.at.value_or(-1), static_cast<std::uint32_t>(added.line),
                                           kind, texts_->paths.add(added.path)});
  for (std::size_t i = 0; i < varying_headers.size(); ++i)
    own.headers[i] = texts_->headers[i].add(added.headers[i]);
}

target_store target_store::sorted_by_time() const {
  target_store sorted = *this;
  std::sort(sorted.entries_.begin(), sorted.entries_.end(),
            [](const entry& a, const entry& b) { return std::tie(a.at, a.line) < std::tie(b.at, b.line); });
  return sorted;
}

target target_store::operator[](std::size_t index) const {
  const entry& own = entries_[index];
  target whole = kinds_[own.kind];
  if (own.path == 0) return whole;
  whole.location = path_of(own);
  whole.line = own.line;
  whole.at = own.at >= 0 ? std::optional(own.at) : std::nullopt;
  if (!whole.details) return whole;
  whole.details = std::make_shared<target_details>(*whole.details);
  for (auto& [name, value] : whole.details->fields) {
    for (std::size_t i = 0; i < varying_headers.size(); ++i) {
      if (name == varying_headers[i]) value = header_of(own, i);
    }
  }
  return whole;
}

}  // namespace cowrk::targets
