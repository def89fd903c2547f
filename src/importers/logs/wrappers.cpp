#include "importers/logs/wrappers.hpp"

#include <array>

#include "importers/timestamps.hpp"
#include "text/strings.hpp"

namespace cowrk::importers::logs {
namespace {

std::string_view take_word(std::string_view& text) {
  const std::string_view word = take_until(text, ' ');
  text = trim(text);
  return word;
}

bool has_any_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) < text.size(); });
}

}  // namespace

std::optional<std::string_view> unwrapped(std::string_view line) {
  std::string_view rest = line;
  const std::string_view first = take_word(rest);
  // kubectl logs --prefix
  if (first.starts_with("[pod/")) return rest;
  const std::string_view after_first = rest;
  const std::string_view second = take_word(rest);
  // docker compose logs
  if (second == "|") return rest;
  const std::string_view third = take_word(rest);
  if (parse_iso_time(first)) {
    // A node's files under /var/log/pods, syslog with precise times, or logs --timestamps
    const bool is_of_pod = (second == "stdout" || second == "stderr") && third == "F";
    return is_of_pod || third.ends_with(':') ? rest : after_first;
  }
  // syslog's "Jan 31 12:00:00 machine program[pid]:", which may lack the machine
  if (third.size() != 8 || third[2] != ':' || !parse_number<unsigned>(second)) return std::nullopt;
  if (take_word(rest).ends_with(':') || take_word(rest).ends_with(':')) return rest;
  return std::nullopt;
}

bool is_server_message(std::string_view line) {
  // The level comes early, and a request that the message cites comes after it.
  const std::string start = to_lower(line.substr(0, 80));
  const bool has_level = has_any_of(start, {"debug]", "info]", "notice]", "warn]", "warning]", "error]",
                                            "crit]", "alert]", "emerg]", "\tdebug\t", "\tinfo\t", "\twarn\t",
                                            "\twarning\t", "\terror\t", "level=", "-entrypoint.", ".sh: "});
  return has_level && (!mentions_request(line) || has_any_of(line, {", request: \"", "http.log.error"}));
}

bool mentions_request(std::string_view line) {
  const auto is_word_in_line = [&](std::string_view method) {
    const std::size_t at = line.find(method);
    const std::size_t end = at + method.size();
    return at != std::string_view::npos && (at == 0 || !is_alphanumeric(line[at - 1])) &&
           (end == line.size() || !is_alphanumeric(line[end]));
  };
  return std::ranges::any_of(std::array{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"},
                             is_word_in_line);
}

}  // namespace cowrk::importers::logs
