#include "analysis/tail/sentences.hpp"

#include <fmt/format.h>

#include <cmath>

#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::analysis {
namespace {

using metrics::finding_kind;

/// The shares come from a sample, so more digits would mean nothing.
std::string rough_share(double share) {
  const double percent = 100 * share;
  if (percent < 0.95)
    return fmt::format("{:.{}f}%", percent, static_cast<int>(-std::floor(std::log10(percent + 1e-9))));
  const double whole = std::min(std::round(percent), percent < 99.999 ? 99.0 : 100.0);
  // A script that reads both outputs as one finds wrk's latency distribution by these very words.
  const bool is_wrks = whole == 50 || whole == 75 || whole == 90 || whole == 99;
  return is_wrks ? fmt::format("{:.1f}%", std::min(percent, 99.9)) : fmt::format("{:.0f}%", whole);
}

std::string cited(std::string_view text) {
  constexpr std::size_t longest = 120;
  return fmt::format("`{}{}`", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

std::string size_in_words(std::string_view value) {
  if (!value.starts_with(">=")) return fmt::format("{} bytes", value);
  return fmt::format("{}B or more", format_binary(parse_number<double>(value.substr(2)).value_or(0)));
}

std::string predicate_of(const metrics::tail_finding& found) {
  switch (found.kind) {
    case finding_kind::step: return "belong to " + cited(found.value);
    case finding_kind::path:
      return found.value.starts_with('?')
                 ? fmt::format("have {} in their query", cited(found.value.substr(1)))
                 : "ask for " + cited(found.value);
    case finding_kind::method: return "have the method " + cited(found.value);
    case finding_kind::header: return "have " + cited(found.name + ": " + found.value);
    case finding_kind::address: return "went to " + cited(found.value);
    case finding_kind::status: return "have the status " + found.value;
    case finding_kind::new_connection: return "were the first on a new connection";
    case finding_kind::size: return "have a body of " + size_in_words(found.value);
    case finding_kind::missing_header: return "lack the header " + cited(found.name);
    default: return "were on connection " + found.value;
  }
}

std::string pause_sentence(const metrics::tail_finding& found, const std::string& part) {
  // Of so many, the threads may have forgotten some.
  const std::string_view bound = found.pauses >= 100 ? "at least " : "";
  const std::string length = format_microseconds(1e6 * found.length_s);
  const std::string end = found.share_of_slow > 0 ? fmt::format(", which caught {}{}.", bound, part) : ".";
  if (found.period_s) {
    return fmt::format("A pause of about {} held every connection {}{} times, every {:.3g}s{}", length, bound,
                       found.pauses, *found.period_s, end);
  }
  if (found.pauses == 1)
    return fmt::format("A pause of {} at {:.2f}s held every connection{}", length, found.first_s, end);
  return fmt::format("Pauses of about {} held every connection {}{} times, from {:.2f}s on{}", length, bound,
                     found.pauses, found.first_s, end);
}

}  // namespace

std::string sentence_for(const metrics::tail_finding& found, std::string_view slow) {
  const std::string part = fmt::format("{} of {}", rough_share(found.share_of_slow), slow);
  if (found.kind == finding_kind::pause) return pause_sentence(found, part);
  if (found.kind == finding_kind::generator)
    return part + " were slow mostly because cowrk itself was late or held up, and say little of the server.";
  return fmt::format("{} {}, against {} of all{}.", part, predicate_of(found),
                     rough_share(found.share_of_all.value_or(0)),
                     found.may_be_pause ? ", but they came all at once, so a pause would look the same" : "");
}

}  // namespace cowrk::analysis
