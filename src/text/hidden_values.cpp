#include "text/hidden_values.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>

#include "core/errors.hpp"
#include "text/digest.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

std::mutex hidden_mutex;
std::atomic<bool> hides_any = false;

/// In this order, a value comes before any shorter one that it starts with.
std::set<std::string, std::greater<>>& hidden() {
  static std::set<std::string, std::greater<>> values;
  return values;
}

}  // namespace

std::string hidden_value_of(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets any
  if (value == nullptr) fail("the environment variable {} is not set", quote(variable));
  hide_value(value);
  return value;
}

void hide_value(std::string value) {
  if (value.size() < 4) return;
  const std::lock_guard lock(hidden_mutex);
  hidden().insert(std::move(value));
  hides_any = true;
}

bool has_hidden_values() noexcept { return hides_any; }

std::string without_hidden_values(std::string_view text, bool with_digests) {
  if (!hides_any) return std::string(text);
  const std::lock_guard lock(hidden_mutex);
  std::string shown;
  while (!text.empty()) {
    const auto found = std::find_if(hidden().begin(), hidden().end(),
                                    [&](const std::string& value) { return text.starts_with(value); });
    // A digest may hold the digits of a short value.
    const std::size_t kept = found != hidden().end() ? 0 : std::max<std::size_t>(mask_length(text), 1);
    shown += text.substr(0, kept);
    if (kept == 0) shown += with_digests ? masked_digest(*found) : "***";
    text.remove_prefix(kept > 0 ? kept : found->size());
  }
  return shown;
}

}  // namespace cowrk
