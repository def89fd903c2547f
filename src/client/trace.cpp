#include "client/trace.hpp"

#include "core/errors.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"

namespace cowrk::client {

void print_trace(std::string_view marker, std::string_view text, std::size_t omitted) {
  const std::string_view shown = text.substr(0, longest_trace);
  std::string lines = marked_lines(marker, secrets::mask_exchange(shown, marker.starts_with('>')));
  omitted += text.size() - shown.size();
  if (omitted > 0) lines += fmt::format("{}... and {} more bytes\n", marker, omitted);
  try {
    print_output(lines);
  } catch (const setup_error&) {  // NOLINT(bugprone-empty-catch)
    // This may run inside a parser. The report meets the same broken output, and says so.
  }
}

void print_miss(const wire::miss& found) {
  print_trace("! ",
              fmt::format("{}{}{}", found.cause.cause(), found.reason.empty() ? "" : ": ", found.reason));
}

}  // namespace cowrk::client
