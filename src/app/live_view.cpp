#include "app/live_view.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <cmath>

#include "app/progress_lines.hpp"
#include "report/format.hpp"
#include "system/files.hpp"
#include "system/subprocess.hpp"
#include "text/number_format.hpp"

namespace cowrk::app {
namespace {

constexpr std::size_t sparkline_length = 10;
constexpr std::size_t bar_length = 16;
constexpr std::string_view erase_line = "\r\x1b[K";

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (!environment(name).empty()) return contains_ignoring_case(environment(name), "utf");
  }
  return false;
}

}  // namespace

struct live_view::piece {
  std::string text;
  /// In a narrow window, the pieces with the lowest number go first.
  int importance;
  std::string_view style;
};

bool live_view::is_possible() { return isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb"; }

live_view::live_view(const engine::plan& plan, metrics::shard_id part, std::string label)
    : plan_(plan),
      part_(part),
      label_(std::move(label)),
      colour_(environment("NO_COLOR").empty()),
      unicode_(locale_is_utf8()) {}

live_view::~live_view() {
  if (!shown_.empty()) print_diagnostic(erase_line);
}

void live_view::add(const metrics::run_result& update, std::vector<std::string> failing) {
  responses_ += update.requests.responses;
  errors_ += update.errors.total();
  for (const auto& [status, count] : update.status) statuses_[status] += count;
  failing_ = std::move(failing);
  if (update.duration_s <= 0) return;
  rates_.push_back(update.rate());
  if (rates_.size() > sparkline_length) rates_.pop_front();
  p50_us_ = update.latency.percentile(50);
  p99_us_ = update.latency.percentile(99);
  streams_ = update.events > 0 ? stream_summary(update) : "";
}

std::string live_view::sparkline() const {
  const std::string_view levels = unicode_ ? "▁▂▃▄▅▆▇█" : "_.-~=+*#";
  const std::size_t size = levels.size() / 8;
  const double highest = std::max(*std::max_element(rates_.begin(), rates_.end()), 1e-9);
  std::string line;
  for (const double rate : rates_)
    line += levels.substr(static_cast<std::size_t>(std::lround(rate / highest * 7)) * size, size);
  return line;
}

std::vector<live_view::piece> live_view::pieces(duration elapsed) const {
  const double counted_s = std::max(to_seconds(elapsed - plan_.warmup), 0.0);
  double done = plan_.length ? counted_s / to_seconds(*plan_.length) : 0;
  if (plan_.requests) {
    const std::uint64_t own =
        std::max<std::uint64_t>(engine::partition_of(part_).share_of(*plan_.requests), 1);
    done = std::max(done, static_cast<double>(responses_) / static_cast<double>(own));
  }
  done = std::min(done, 1.0);

  std::string bar;
  for (std::size_t i = 0; i < bar_length; ++i) {
    const bool filled = static_cast<double>(i) + 0.5 < done * bar_length;
    bar += std::array{"-", "#", "░", "█"}.at((unicode_ ? 2U : 0U) + (filled ? 1U : 0U));
  }
  std::string left =
      done > 0 ? fmt::format("{:.0f}s left", std::ceil(counted_s * (1 - done) / done - 1e-6)) : "starting";
  if (elapsed < plan_.warmup) left = "warming up";

  std::vector<piece> line;
  if (!label_.empty()) line.push_back({printable(label_), 3, "1"});
  line.insert(line.end(), {{bar, 2, "36"}, {left, 10, ""}});
  if (!rates_.empty())
    line.insert(line.end(), {{format_metric(rates_.back()) + "/s", 9, "1"}, {sparkline(), 1, "36"}});
  if (p99_us_ > 0) {
    line.insert(line.end(), {{"p50 " + format_microseconds(static_cast<double>(p50_us_)), 4, ""},
                             {"p99 " + format_microseconds(static_cast<double>(p99_us_)), 6, ""}});
  }
  if (!streams_.empty()) line.push_back({streams_, 6, ""});
  line.push_back({fmt::format("errors {}", errors_), 7, errors_ > 0 ? "31" : ""});
  if (!statuses_.empty()) line.push_back({status_summary(statuses_, 3), 5, ""});
  if (!failing_.empty()) {
    line.push_back({fmt::format("FAILING {}{}", printable(failing_.front()),
                                failing_.size() > 1 ? fmt::format(" +{}", failing_.size() - 1) : ""),
                    8, "1;31"});
  }
  return line;
}

void live_view::draw(duration elapsed) {
  std::vector<piece> line = pieces(elapsed);
  const auto width = [&] {
    std::size_t columns = 0;
    for (const piece& each : line) columns += report::display_width(each.text) + 1;
    return columns;
  };
  // A line that wraps could not be erased. Two columns stay free for the ^C that the terminal echoes.
  while (!line.empty() && width() + 2 > terminal_width()) {
    line.erase(std::min_element(line.begin(), line.end(),
                                [](const piece& a, const piece& b) { return a.importance < b.importance; }));
  }
  std::string text(erase_line);
  for (const piece& each : line) {
    text += colour_ && !each.style.empty() ? fmt::format("\x1b[{}m{}\x1b[0m ", each.style, each.text)
                                           : each.text + ' ';
  }
  if (text != shown_) print_diagnostic(shown_ = text);
}

}  // namespace cowrk::app
