#include "analysis/tail/traits.hpp"

#include <fmt/format.h>

#include <map>

#include "text/strings.hpp"

namespace cowrk::analysis {
namespace {

using metrics::finding_kind;
using metrics::sampled_request;

constexpr std::size_t fewest_holders = 3;
constexpr std::size_t most_fields = 64;

/// Returns false if the head has more fields than are looked at.
template <class Visit>
bool visit_fields(std::string_view head, Visit visit) {
  take_until(head, '\n');
  for (std::size_t count = 0; !trim(head).empty(); ++count) {
    if (count == most_fields) return false;
    std::string_view line = take_until(head, '\n');
    const std::string_view name = take_until(line, ':');
    if (!name.empty() && trim(name) == name) visit(name, trim(line));
  }
  return true;
}

class trait_collector {
 public:
  void look_at(observed index, const sampled_request& request, bool of_connections) {
    current_ = index;
    std::string_view target = request.named->line;
    const std::string_view method = take_until(target, ' ');
    const std::string_view step = request.named->step;
    // A target without a name of its own is named after its URL, and then says no more than the path.
    if (!step.empty() && !(target.size() > 1 && step.ends_with(target))) add(finding_kind::step, step);
    if (!target.empty()) {
      add(finding_kind::method, method);
      add_paths(target);
    }
    if (request.address) add(finding_kind::address, *request.address);
    if (request.status != 0) add(finding_kind::status, fmt::format_int(request.status).c_str());
    if (request.connection != 0 && of_connections) {
      add(finding_kind::connection, fmt::format_int(request.connection).c_str());
      if (request.is_on_new_connection) add(finding_kind::new_connection, "");
    }
    if (request.head) add_response(request);
  }

  std::vector<trait> take(std::size_t observed_count) {
    std::vector<trait> all;
    for (auto& [key, each] : found_) {
      if (each.holders.size() < fewest_holders) continue;
      if (each.kind == finding_kind::missing_header) {
        std::vector<observed> lacking;
        std::ranges::set_difference(with_whole_head_, each.holders, std::back_inserter(lacking));
        each.holders = std::move(lacking);
      }
      if (each.holders.size() < fewest_holders || each.holders.size() == observed_count) continue;
      each.is_held.resize(observed_count);
      for (const observed index : each.holders) each.is_held[index] = true;
      all.push_back(std::move(each));
    }
    return all;
  }

 private:
  void add(finding_kind kind, std::string_view value, int rank = 0, std::string_view name = {}) {
    key_.assign(1, static_cast<char>(kind));
    for (const char letter : name) key_ += to_lower(letter);
    key_.append(":").append(value);
    auto known = found_.find(key_);
    if (known == found_.end())
      known = found_.emplace(key_, trait{kind, std::string(name), std::string(value), rank}).first;
    std::vector<observed>& holders = known->second.holders;
    if (holders.empty() || holders.back() != current_) holders.push_back(current_);
  }

  /// For "/items/7/parts?full=1": that, its path, the pattern "/items/*/parts" for any id there,
  /// "/items/7/..." and the like for all below a place, and "?full=1" for that parameter in any query.
  void add_paths(std::string_view target) {
    constexpr int most_parts = 8;
    std::string_view query = target;
    const std::string_view path = take_until(query, '?');
    add(finding_kind::path, path);
    add(finding_kind::path, target, 1);
    for (int count = 0; count < most_parts && !query.empty(); ++count)
      add(finding_kind::path, (value_ = "?").append(take_until(query, '&')), 4);
    if (!path.starts_with('/')) return;
    pattern_.clear();
    std::string_view rest = path.substr(1);
    for (int depth = 0; !rest.empty(); ++depth) {
      if (depth > 0 && depth <= most_parts)
        add(finding_kind::path, (value_ = path.substr(0, path.size() - rest.size())).append("..."), 3);
      const std::string_view segment = take_until(rest, '/');
      pattern_.append("/").append(std::ranges::any_of(segment, is_digit) ? "*" : segment);
    }
    if (pattern_.find('*') != std::string::npos) add(finding_kind::path, pattern_, 2);
  }

  void add_response(const sampled_request& request) {
    const bool saw_all = visit_fields(*request.head, [&](std::string_view name, std::string_view value) {
      // Until `take`, the holders of this are those that have the header.
      add(finding_kind::missing_header, "", 0, name);
      if (equals_ignoring_case(name, "content-length")) return;
      // Such a header more often names the backend than does an ETag that differs with it.
      const bool is_custom = equals_ignoring_case(name.substr(0, 2), "x-");
      add(finding_kind::header, value, is_custom ? 0 : 1, name);
    });
    if (saw_all && !request.lacks_fields) with_whole_head_.push_back(current_);
    if (!request.has_whole_response) return;
    add(finding_kind::size, fmt::format_int(request.body_size).c_str());
    for (int power = 10; power < 64 && request.body_size >> power > 0; ++power)
      add(finding_kind::size, (value_ = ">=").append(fmt::format_int(std::uint64_t{1} << power).c_str()),
          64 - power);
  }

  std::map<std::string, trait> found_;
  std::vector<observed> with_whole_head_;
  observed current_ = 0;
  // Kept for their memory.
  std::string key_;
  std::string value_;
  std::string pattern_;
};

/// The number at the start of "12.5ms".
std::optional<double> leading_number(std::string_view text) {
  return parse_number<double>(text.substr(0, text.find_first_not_of("0123456789.")));
}

}  // namespace

bool trait::comes_first() const {
  using enum finding_kind;
  return kind == step || kind == path || kind == method || kind == new_connection;
}

std::vector<trait> traits_of(const observations& seen, bool of_connections) {
  trait_collector collector;
  for (observed i = 0; i < seen.all.size(); ++i) collector.look_at(i, seen.request(i), of_connections);
  return collector.take(seen.all.size());
}

bool tells_the_time(const trait& header, const observations& seen) {
  if (header.kind != finding_kind::header) return false;
  if (equals_ignoring_case(header.name, "server-timing")) return true;
  const std::optional<double> own = leading_number(header.value);
  if (!own) return false;
  // A time is never more than the latency, and where it looks like a cause it is most of the latency.
  for (const double unit_us : {1e6, 1e3, 1.0}) {
    const auto is_most = [&](observed index) {
      return 2 * *own * unit_us >= static_cast<double>(seen.request(index).latency_us);
    };
    bool fits = 2 * std::ranges::count_if(header.holders, is_most) > std::ssize(header.holders);
    for (const observation& each : seen.all) {
      visit_fields(fits ? metrics::view_of(each.request->head) : "", [&](std::string_view name,
                                                                         std::string_view value) {
        if (!equals_ignoring_case(name, header.name)) return;
        const double most_us = static_cast<double>(each.request->latency_us) + std::min(unit_us, 1e3);
        fits = fits && leading_number(value).value_or(0) * unit_us <= most_us;
      });
    }
    if (fits) return true;
  }
  return false;
}

}  // namespace cowrk::analysis
