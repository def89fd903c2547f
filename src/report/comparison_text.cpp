#include "report/comparison_text.hpp"

#include <fmt/format.h>

#include "report/format.hpp"
#include "text/strings.hpp"

namespace cowrk::report {

std::string format_comparison(const metrics::comparison& outcome) {
  std::vector<std::string> blocks;
  blocks.reserve(outcome.parts.size());
  for (const metrics::comparison::part& part : outcome.parts) {
    blocks.push_back((part.title.empty() ? "" : printable(part.title) + '\n') + format_table(part.rows) +
                     part.conclusion + '\n');
  }
  std::string text = join(blocks, "\n");
  for (const std::string& regression : outcome.regressions)
    text += fmt::format("REGRESSION: {}\n", printable(regression));
  for (const std::string& doubt : outcome.doubts) text += fmt::format("CANNOT TELL: {}\n", printable(doubt));
  return outcome.is_undecided() ? fmt::format("{}{}\n", text, advice_on_noise) : text;
}

std::string format_comparison_as_markdown(const metrics::comparison& outcome) {
  std::vector<std::string> blocks;
  for (const metrics::comparison::part& part : outcome.parts) {
    if (!part.title.empty()) blocks.push_back(fmt::format("### {}\n", escape_markdown(part.title)));
    blocks.insert(blocks.end(), {format_markdown_table(part.rows), part.conclusion + '\n'});
  }
  for (const std::string& line : outcome.regressions)
    blocks.push_back(fmt::format("**Regression:** {}\n", escape_markdown(line)));
  for (const std::string& line : outcome.doubts)
    blocks.push_back(fmt::format("**Cannot tell:** {}\n", escape_markdown(line)));
  if (outcome.is_undecided()) blocks.push_back(fmt::format("{}\n", advice_on_noise));
  for (const std::string& line : outcome.warnings)
    blocks.push_back(fmt::format("> Warning: {}\n", escape_markdown(line)));
  return join(blocks, "\n");
}

}  // namespace cowrk::report
