#include "text/secret_set.hpp"

#include <mutex>

#include "text/digest.hpp"
#include "text/strings.hpp"
#include "text/text_pool.hpp"
#include "text/unescaping.hpp"

namespace cowrk {
namespace {

/// As for a URL in JSON in a page.
constexpr int most_layers = 3;
/// So much of a secret's start tells it from chance.
constexpr std::size_t telling_start = 12;

std::size_t start_of(std::string_view text) {
  return std::size_t{static_cast<unsigned char>(text[0])} << 8U | static_cast<unsigned char>(text[1]);
}

/// Calls `visit` with the text under each layer of its escapes.
template <class Visit>
void for_each_layer(std::string_view text, Visit visit) {
  if (!may_have_escapes(text)) return;
  traced_text layer = traced_text::of(text);
  for (int i = 0; i < most_layers; ++i) {
    traced_text next = unescaped(layer);
    if (next.text == layer.text) return;
    visit(next);
    if (!may_have_escapes(next.text)) return;
    layer = std::move(next);
  }
}

}  // namespace

void secret_set::add(std::string_view secret, unsigned rank) {
  const std::lock_guard lock(mutex_);
  const auto keep = [&](std::string_view form) {
    if (form.size() < shortest) return;
    auto place = secrets_.lower_bound(form);
    if (place == secrets_.end() || place->first != form)
      place = secrets_.emplace_hint(place, copy_into(memory_, form), rank);
    place->second = std::max(place->second, rank);
    starts_.set(start_of(form));
  };
  keep(secret);
  // It may have been escaped when it was sent.
  for_each_layer(secret, [&](const traced_text& layer) { keep(layer.text); });
}

std::size_t secret_set::size_at(std::string_view text, unsigned least_rank) const {
  while (text.size() >= shortest && starts_[start_of(text)]) {
    const auto after = secrets_.upper_bound(text);
    if (after == secrets_.begin()) break;
    auto [nearest, rank] = std::pair<std::string_view, unsigned>(*std::prev(after));
    if (text.starts_with(nearest) && rank >= least_rank) return nearest.size();
    // Any other that fits is also a start of the nearest, and shorter.
    nearest.remove_suffix(1);
    text = {text.begin(), std::mismatch(text.begin(), text.end(), nearest.begin(), nearest.end()).first};
  }
  return 0;
}

bool secret_set::is_cut_secret(std::string_view rest) const {
  if (rest.size() < telling_start || !starts_[start_of(rest)]) return false;
  const auto longer = secrets_.lower_bound(rest);
  return longer != secrets_.end() && longer->first.starts_with(rest);
}

std::vector<secret_set::stretch> secret_set::find_in(std::string_view text, search how) const {
  std::vector<stretch> found;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const std::size_t size =
        how.is_reply && is_cut_secret(rest) ? rest.size() : size_at(rest, how.least_rank);
    if (size > 0) found.emplace_back(at, at + size);
    // A digest may hold the digits of a short secret.
    if (size == 0 && rest.front() == '*') at += std::max<std::size_t>(mask_length(rest), 1) - 1;
  }
  if (how.is_reply) find_in_base64(text, found);
  return found;
}

std::vector<secret_set::stretch> secret_set::find_under_escapes(std::string_view text, search how) const {
  std::vector<stretch> found = find_in(text, how);
  for_each_layer(text, [&](const traced_text& layer) {
    for (const auto& [from, to] : find_in(layer.text, how))
      found.emplace_back(layer.origins[from], layer.origins[to]);
  });
  return found;
}

void secret_set::find_in_base64(std::string_view text, std::vector<stretch>& found) const {
  const auto is_base64 = [](char c) {
    return is_alphanumeric(c) || c == '+' || c == '/' || c == '-' || c == '_';
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string digits(text.begin() + at, std::find_if_not(text.begin() + at, text.end(), is_base64));
    std::replace(digits.begin(), digits.end(), '-', '+');
    std::replace(digits.begin(), digits.end(), '_', '/');
    // What stands right before the base64 may look like it too.
    for (std::size_t skipped = 0; skipped < 4 && skipped + shortest < digits.size(); ++skipped) {
      if (!find_under_escapes(from_base64(std::string_view(digits).substr(skipped)).value_or(""), {}).empty())
        found.emplace_back(at, at + digits.size());
    }
    at += digits.size();
  }
}

std::string secret_set::mask(std::string_view text, search how) const {
  const std::shared_lock lock(mutex_);
  if (secrets_.empty()) return std::string(text);
  std::vector<stretch> found = find_under_escapes(text, how);
  std::sort(found.begin(), found.end());

  std::string masked;
  std::size_t copied = 0;
  for (auto next = found.begin(); next != found.end();) {
    stretch whole = *next++;
    for (; next != found.end() && next->first < whole.second; ++next)
      whole.second = std::max(whole.second, next->second);
    masked += text.substr(copied, whole.first - copied);
    masked += how.with_digests ? masked_digest(text.substr(whole.first, whole.second - whole.first)) : "***";
    copied = whole.second;
  }
  return masked.append(text.substr(copied));
}

}  // namespace cowrk
