#include "workloads/targets/target_store.hpp"

#include <bit>
#include <span>
#include <tuple>

#include "text/percent_encoding.hpp"

namespace cowrk::targets {
namespace {

using field_span = std::span<const wire::field_list::value_type>;

field_span fields_of(const target& each) { return each.details ? each.details->fields : field_span(); }

bool is_literal(std::string_view text) { return !text.empty() && text.find("{{") == std::string_view::npos; }

/// Takes the field that comes next, if it has that name and is sent as it is. Gives its value, or nothing.
std::string_view take_field(field_span& fields, std::string_view name) {
  if (fields.empty() || fields.front().first != name || !is_literal(fields.front().second)) return {};
  return std::exchange(fields, fields.subspan(1)).front().second;
}

bool is_like_a_logged_one(const target& each) {
  field_span fields = fields_of(each);
  take_field(fields, "Host");
  for (const std::string_view name : varying_headers) take_field(fields, name);
  const std::string_view path = each.location;
  return fields.empty() && !each.has_own_body() && path.starts_with('/') && is_literal(path) &&
         is_escaped_target(path) && path.find('#') == std::string_view::npos;
}

template <class Number>
void append_bytes(std::string& key, Number number) {
  key.append(std::bit_cast<std::array<char, sizeof number>>(number).data(), sizeof number);
}

void append_part(std::string& key, std::string_view part) {
  append_bytes(key, static_cast<std::uint32_t>(part.size()));
  key += part;
}

}  // namespace

target_store::target_store(std::vector<target> all) {
  for (target& each : all) add(std::move(each));
}

void target_store::add(target added) {
  entry& own = entries_.emplace_back(entry{added.at.value_or(-1), static_cast<std::uint32_t>(added.line),
                                           static_cast<std::uint32_t>(kinds_.size())});
  if (is_like_a_logged_one(added)) share_kind(added, own);
  if (own.kind == kinds_.size()) kinds_.push_back(std::move(added));
}

void target_store::share_kind(const target& added, entry& own) {
  field_span fields = fields_of(added);
  key_.clear();
  append_part(key_, added.method);
  append_bytes(key_, added.weight);
  append_part(key_, take_field(fields, "Host"));
  own.path = texts_->paths.add(added.location);
  for (std::size_t i = 0; i < varying_headers.size(); ++i) {
    own.headers[i] = texts_->headers[i].add(take_field(fields, varying_headers[i]));
    key_ += own.headers[i] != 0 ? '+' : '-';
  }
  if (added.details) {
    append_part(key_, added.details->name);
    for (const auto& [name, value] : added.details->expected) {
      append_part(key_, name);
      append_part(key_, value);
    }
  }
  const text_pool::id key = texts_->keys.add(key_);
  if (key == kind_of_key_.size()) kind_of_key_.push_back(own.kind);
  own.kind = kind_of_key_[key];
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
