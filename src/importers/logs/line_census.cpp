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
  if (kind == line_kind::unknown) add_unknown(line, reader);
}

void line_census::stray_names::add(std::size_t line, std::string_view name) {
  if (lines.count == 0) first = plain_host(name);
  lines.add(line);
  if (!second.empty() || name == first || plain_host(name) == first) return;
  second = name;
  second_line = line;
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
  if (request.has_odd_bytes) odd_bytes_.add(line);
  if (request.has_loose_parameters) loose_parameters_.add(line);
  if (!request.host.empty()) return;

  if (!request.other_name.empty()) other_names_.add(line, request.other_name);
  if (request.is_agent_a_domain) agent_names_.add(line, request.agent);
  if (upstream_.empty()) upstream_ = request.upstream;
  if (!request.upstream.empty() && !equals_ignoring_case(upstream_, request.upstream)) hides_hosts_ = true;
}

void line_census::add_unknown(const record& line, const line_reader& reader) {
  if (unknown_.count == 0) first_lack_ = reader.lack();
  unknown_.add(line.line);
  // A log that is still being written may end within a line.
  if (!line.is_cut && (reader.is_half_read() || mentions_request(line.text))) {
    if (unread_.count == 0) first_unread_lack_ = reader.lack();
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
  // Any client can put a name into a header, so it takes many of them to make a field the host's.
  const bool has_hosts_as_agents = agent_names_.lines.count == requests_.count;
  const stray_names& names = has_hosts_as_agents ? agent_names_ : other_names_;
  if (!names.second.empty() && 4 * names.lines.count > requests_.count) {
    fail("{}:{}: a field that is not known holds {} and {}, which may be virtual hosts; {}", name_,
         names.second_line, quote(names.first), quote(names.second), advice());
  }
  // A damaged line here and there is usual.
  const bool has_much_unread =
      unread_.count > std::max<std::size_t>(lines_ / 100, 1) || unread_.count >= requests_.count;
  if (has_much_unread && !first_unread_lack_.empty()) {
    fail("{}:{}: {} of the {} lines hold a request that cannot be read; this one lacks {}", name_,
         unread_.first_line, unread_.count, lines_, first_unread_lack_);
  }
  if (unread_at_end_.count > 1) {
    fail(
        "{}:{}: from here on, the requests are not in {}, as those before are; import each format on its own",
        name_, unread_at_end_.first_line, format_);
  }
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
  note(odd_bytes_, "left out a referer or a user agent that is not text in UTF-8, in", "line", "lines");
  note(loose_parameters_, "left out parameters that may be the path's, the query's or the body's, in", "line",
       "lines");
  if (!names.second.empty())
    note(names.lines, "ignored what may be a host's name in a field that is not known, in", "line", "lines");
  if (hides_hosts_) {
    notes.emplace_back(
        "the requests went to several services, but the log does not say for which hosts; all will go to the "
        "one of the URL");
  }
  return notes;
}

}  // namespace cowrk::importers::logs
