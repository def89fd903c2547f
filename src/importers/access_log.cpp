#include "importers/access_log.hpp"

#include <boost/container_hash/hash.hpp>

#include <cmath>
#include <future>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/errors.hpp"
#include "importers/logs/line_census.hpp"
#include "importers/test_file_writer.hpp"
#include "system/files.hpp"
#include "system/read_ahead.hpp"
#include "text/decoding.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {
namespace {

/// Adds requests to a log in batches, on another thread, since that takes as long as reading their lines.
class request_collector {
 public:
  explicit request_collector(access_log& log) : log_(log) {}

  void add(const logs::logged_request& read) {
    waiting_request& next = filling_.requests.emplace_back();
    next.numbers = {
        .at = read.time,
        .id = read.id.empty() ? 0 : static_cast<std::uint32_t>(std::hash<std::string_view>()(read.id)) | 1U,
        .status = read.status,
        .is_for_a_proxy = read.is_for_a_proxy,
        .is_remark = read.is_remark};
    const std::array<std::string_view, 5> texts{read.method, read.target, read.host, read.referer,
                                                read.agent};
    std::ranges::transform(texts, next.sizes.begin(), [](std::string_view text) { return text.size(); });
    for (const std::string_view text : texts) filling_.texts += text;
    if (filling_.texts.size() < 8 * source_part_size) return;
    if (work_.valid()) work_.get();
    std::swap(filling_, full_);
    work_ = std::async([this] { move_into_log(full_); });
  }

  void finish() {
    if (work_.valid()) work_.get();
    move_into_log(filling_);
  }

 private:
  struct waiting_request {
    access_log::request numbers;
    std::array<std::size_t, 5> sizes{};
  };

  struct batch {
    std::vector<waiting_request> requests;
    /// Those of all requests, in a row.
    std::string texts;
  };

  void move_into_log(batch& from) {
    std::string_view rest = from.texts;
    const auto take = [&](std::size_t size) {
      return std::exchange(rest, rest.substr(size)).substr(0, size);
    };
    for (const auto& [numbers, sizes] : from.requests) {
      access_log::request& added = log_.requests.emplace_back(numbers);
      added.place = static_cast<std::uint32_t>(log_.requests.size());
      added.method = log_.texts.add(take(sizes[0]));
      added.target = log_.urls.add(take(sizes[1]));
      added.host = log_.texts.add(take(sizes[2]));
      added.referer = log_.urls.add(take(sizes[3]));
      added.agent = log_.texts.add(take(sizes[4]));
    }
    from.requests.clear();
    from.texts.clear();
  }

  access_log& log_;
  batch full_;
  batch filling_;
  /// It comes last, so that its thread has ended before the others are destroyed.
  std::future<void> work_;
};

logs::line_reader reader_for(const log_options& options) {
  try {
    return logs::line_reader(options.layout);
  } catch (const setup_error& problem) {
    fail("--format: {}", problem.what());
  }
}

void read_logged_requests(access_log& log, const byte_source& text, const std::string& name,
                          const log_options& options) {
  logs::line_reader reader = reader_for(options);
  logs::line_census census(name, !options.layout.empty());
  request_collector collector(log);
  logs::for_each_record(text, name, [&](const logs::record& line) {
    const logs::line_kind kind = reader.read(line.text);
    census.add(line, kind, reader);
    if (kind == logs::line_kind::request) collector.add(reader.request());
  });
  collector.finish();
  // Among paths, a whole URL is a scanner that looks for open proxies.
  if (census.drop_requests_for_a_proxy())
    std::erase_if(log.requests, [](const access_log::request& each) { return each.is_for_a_proxy; });
  log.notes = census.conclude();
}

/// An application may name a request when it starts and as it goes on, and then once more with its status.
/// That line stands for all remarks with its id. Without an id, it is sure to stand for only one.
void drop_remarks(access_log& log, const std::string& name) {
  const auto key_of = [&](const access_log::request& each) {
    std::size_t key = std::hash<std::string_view>()(log.urls[each.target]);
    for (const std::uint32_t part : {each.id, each.method, each.host}) boost::hash_combine(key, part);
    return key;
  };
  std::unordered_map<std::size_t, std::size_t> statuses;
  for (const access_log::request& each : log.requests) {
    if (each.is_remark) statuses.try_emplace(key_of(each));
  }
  if (statuses.empty()) return;
  for (const access_log::request& each : log.requests) {
    if (const auto found = statuses.find(key_of(each)); found != statuses.end() && !each.is_remark)
      ++found->second;
  }
  std::size_t kept = 0;
  const std::size_t dropped = std::erase_if(log.requests, [&](const access_log::request& each) {
    if (!each.is_remark) return false;
    std::size_t& left = statuses[key_of(each)];
    const bool is_repeated = left > 0;
    if (!is_repeated) ++kept;
    if (is_repeated && each.id == 0) --left;
    return is_repeated;
  });
  if (dropped == 0) return;
  log.notes.push_back(
      fmt::format("{}: of the messages that name a request but no status, skipped {} that another line "
                  "repeats with its status, and kept {} as requests",
                  name, dropped, kept));
}

/// Each with its number of requests, the busiest first.
std::vector<std::pair<text_pool::id, std::size_t>> hosts_in(const access_log& log) {
  std::map<text_pool::id, std::size_t> counts;
  for (const access_log::request& each : log.requests) ++counts[each.host];
  counts.erase(0);
  std::vector<std::pair<text_pool::id, std::size_t>> hosts(counts.begin(), counts.end());
  std::ranges::sort(hosts, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  return hosts;
}

void choose_hosts(access_log& log, const std::string& name, const std::vector<std::string>& wanted) {
  constexpr std::size_t most_named = 5;
  const auto hosts = hosts_in(log);
  std::vector<std::string> named;
  for (const auto& [host, count] : hosts) {
    if (named.size() < most_named) named.push_back(fmt::format("{} ({})", log.texts[host], count));
  }
  const std::string listing = join(named, ", ") + (hosts.size() > most_named ? " and others" : "");

  std::vector<text_pool::id> kept;
  for (const std::string& each : wanted) {
    kept.push_back(log.texts.find(logs::plain_host(each)).value_or(0));
    if (std::ranges::none_of(hosts, [&](const auto& known) { return known.first == kept.back(); })) {
      fail("--host: {} has no request for {}; {}", name, quote(each),
           hosts.empty() ? "it records no hosts" : "its hosts are " + listing);
    }
  }
  if (!kept.empty())
    std::erase_if(log.requests, [&](const auto& each) { return std::ranges::count(kept, each.host) == 0; });
  if (hosts.size() <= 1) {
    for (access_log::request& each : log.requests) each.host = 0;
  } else if (wanted.empty()) {
    log.notes.push_back(fmt::format(
        "the log has {} hosts: {}; each request keeps its Host header, and --host picks some of them",
        hosts.size(), listing));
  }
}

/// A log need not be in order, and many have only whole seconds.
void spread_in_time(std::deque<access_log::request>& requests, const std::string& name) {
  const auto is_earlier = [](const auto& a, const auto& b) {
    return std::tie(a.at, a.place) < std::tie(b.at, b.place);
  };
  if (!std::is_sorted(requests.begin(), requests.end(), is_earlier))
    std::sort(requests.begin(), requests.end(), is_earlier);
  const double start = requests.front().at;
  if (requests.back().at - start >= 366 * 86400)
    fail("{}: its requests span more than a year, which is too long to replay; split it", name);
  const bool has_fractions = std::any_of(requests.begin(), requests.end(),
                                         [](const auto& each) { return each.at != std::floor(each.at); });
  for (auto first = requests.begin(); first != requests.end();) {
    const auto last =
        std::find_if(first, requests.end(), [&](const auto& each) { return each.at > first->at; });
    const double gap = has_fractions ? 0 : 1 / static_cast<double>(last - first);
    for (double place = 0; first != last; ++first) first->at = first->at - start + gap * place++;
  }
}

}  // namespace

access_log::access_log(byte_source bytes, const std::string& name, const log_options& options) {
  bytes = within_memory(logs::unpacked(std::move(bytes), name), name);
  read_logged_requests(*this, read_ahead(decoded_text(std::move(bytes), name, options.encoding)), name,
                       options);
  drop_remarks(*this, name);
  choose_hosts(*this, name, options.hosts);
  spread_in_time(requests, name);
  const auto without_body = std::ranges::count_if(requests, [&](const request& each) {
    const std::string_view method = texts[each.method];
    return method == "POST" || method == "PUT" || method == "PATCH";
  });
  if (without_body > 0) {
    notes.push_back(fmt::format("a log holds no bodies, so {} of the requests will be sent with an empty one",
                                without_body));
  }
}

std::size_t access_log::count(text_pool::id request::* value,
                              const std::function<bool(std::string_view)>& matches) const {
  std::vector<std::uint32_t> uses(urls.size());
  for (const request& each : requests) ++uses[each.*value];
  std::size_t total = 0;
  for (text_pool::id text = 1; text < uses.size(); ++text)
    total += uses[text] > 0 && matches(urls[text]) ? uses[text] : 0;
  return total;
}

void access_log::write_test_file(const std::string& url,
                                 const std::function<void(std::string_view)>& write) const {
  std::string out = start_of_test_file(url, true);
  for (const request& each : requests) {
    append_logged_target(out, {texts[each.method], urls[each.target], texts[each.host], urls[each.referer],
                               texts[each.agent], each.status, each.at});
    if (out.size() < source_part_size) continue;
    write(out);
    out.clear();
  }
  write(out);
}

}  // namespace cowrk::importers
