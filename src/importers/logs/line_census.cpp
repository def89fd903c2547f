#include "importers/logs/line_census.hpp"

#include "core/errors.hpp"
#include "importers/logs/wrappers.hpp"
#include "text/strings.hpp"

namespace cowrk::importers::logs {

void line_census::add(const record& line, line_kind kind, const line_reader& reader) {
  if (kind == line_kind::heading) return;
  ++lines_;
  if (kind == line_kind::request) add_request(line.line, reader.request());
  if (kind == line_kind::no_request) no_requests_.add(line.line);
  if (kind == line_kind::message) messages_.add(line.line);
  if (kind == line_kind::unknown) add_unknown(line, reader.lack());
}

void line_census::add_request(std::size_t line, const logged_request& request) {
  if (requests_.count == 0) format_ = request.format;
  // Two servers may well have logged the same requests, and in different time zones.
  if (request.format != format_) {
    fail("{}:{}: this line is in {}, but line {} is in {}; import each format on its own", name_, line,
         request.format, requests_.first_line, format_);
  }
  requests_.add(line);
  unread_at_end_ = {};
  if (request.is_for_a_proxy) for_a_proxy_.add(line);
  if (request.has_misplaced_value) misplaced_.add(line);
  if (!request.host.empty()) return;

  const auto differs = [](std::string& first, std::string_view value) {
    if (first.empty()) first = value;
    return !value.empty() && !equals_ignoring_case(first, value);
  };
  hides_hosts_ = differs(upstream_, request.upstream) || hides_hosts_;
  if (differs(other_name_, request.other_name)) {
    fail("{}:{}: a field that is not known holds {} and {}, which may be virtual hosts; {}", name_, line,
         quote(other_name_), quote(request.other_name), advice());
  }
}

void line_census::add_unknown(const record& line, std::string_view lack) {
  if (unknown_.count == 0) first_lack_ = lack;
  unknown_.add(line.line);
  // A log that is still being written may end within a line.
  if (!line.is_cut && mentions_request(line.text)) {
    unread_.add(line.line);
    unread_at_end_.add(line.line);
  }
  constexpr std::size_t longest_preamble = 10000;
  if (requests_.count == 0 && unknown_.count > longest_preamble) refuse_all();
}

bool line_census::drop_requests_for_a_proxy() {
  if (for_a_proxy_.count == 0 || 2 * for_a_proxy_.count > requests_.count) return false;
  if (no_requests_.count == 0 || for_a_proxy_.first_line < no_requests_.first_line)
    no_requests_.first_line = for_a_proxy_.first_line;
  no_requests_.count += for_a_proxy_.count;
  return true;
}

std::string_view line_census::advice() const {
  return has_own_layout_ ? "compare it with --format"
                         : "describe the lines with --format, in the notation of nginx's log_format";
}

void line_census::refuse_all() const {
  if (unknown_.count == 0) fail("{}: no line of it is a request for a path", name_);
  const std::string lack =
      first_lack_.empty() ? "" : fmt::format(" (line {} lacks {})", unknown_.first_line, first_lack_);
  fail("{}: no line of it is a request in a known log format{}; {}", name_, lack, advice());
}

std::vector<std::string> line_census::conclude() const {
  if (requests_.count == 0) refuse_all();
  if (unread_at_end_.count > 0) {
    fail(
        "{}:{}: from here on, the requests are not in {}, as those before are; import each format on its own",
        name_, unread_at_end_.first_line, format_);
  }
  // A damaged line here and there is usual.
  const bool has_much_unread =
      unread_.count > std::max<std::size_t>(lines_ / 100, 1) || unread_.count >= requests_.count;
  if (has_much_unread || unknown_.count > std::max<std::size_t>(lines_ / 10, 2)) {
    const tally& worst = has_much_unread ? unread_ : unknown_;
    fail("{}:{}: {} of the {} lines, from this one on, are not in {}; remove them, or {}", name_,
         worst.first_line, worst.count, lines_, format_, advice());
  }
  if (2 * misplaced_.count > requests_.count) {
    fail("{}:{}: this is nearly {}, but the referer, the user agent or the host is not in its place; {}",
         name_, misplaced_.first_line, format_, advice());
  }

  std::vector<std::string> notes;
  const auto note = [&](const tally& lines, std::string_view action, std::string_view one,
                        std::string_view many) {
    if (lines.count == 0) return;
    notes.push_back(fmt::format("{}: {} {} {}, first line {}", name_, action, lines.count,
                                lines.count == 1 ? one : many, lines.first_line));
  };
  note(no_requests_, "skipped", "line that is no request for a path", "lines that are no request for a path");
  note(messages_, "skipped", "line that is a server's message", "lines that are a server's messages");
  note(unknown_, "skipped", "line that is cut short or in no known format",
       "lines that are cut short or in no known format");
  note(misplaced_, "left out a referer, a user agent or a host that does not look like one, in", "line",
       "lines");
  if (hides_hosts_) {
    notes.emplace_back(
        "the requests went to several services, but the log does not say for which hosts; all will go to the "
        "one of the URL");
  }
  return notes;
}

}  // namespace cowrk::importers::logs
