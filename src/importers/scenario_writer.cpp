#include <set>

#include "core/errors.hpp"
#include "importers/importers.hpp"

namespace cowrk::importers {
namespace {

std::string cpp_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    // Two question marks in a row could begin a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && literal.ends_with('?'))) literal += '\\';
    literal += is_control(c) || byte >= 0x80 ? fmt::format("\\{:03o}", byte) : std::string(1, c);
  }
  return literal + (text.find('\0') != std::string_view::npos ? "\"s" : "\"");
}

std::vector<std::string> arguments_of(const recording& test) {
  std::vector<std::string> words;
  words.reserve(test.settings.size() + 1);
  for (const auto& [flag, value] : test.settings)
    words.push_back(value == "true" ? "--" + flag : fmt::format("--{}={}", flag, value));
  words.push_back(test.url);
  return words;
}

}  // namespace

std::string format_scenario(const recording& test) {
  std::string flow;
  std::set<std::string, std::less<>> cookies;
  std::set<std::string> steps;
  const std::vector<double> pauses = test.pauses();
  for (auto pause = pauses.begin(); const recorded_request& request : test.requests) {
    if (const double seconds = *pause++; seconds > 0)
      flow += fmt::format("  co_await u.think({:.0f}ms);\n", seconds * 1000);

    // A user's jar can be filled only for the run's own server.
    const bool is_home = request.url.starts_with('/');
    if (request.clears_cookies) flow += "  u.clear_cookies();\n";
    for (const auto& [name, value] : is_home ? request.cookies_given : wire::field_list())
      flow += fmt::format("  u.set_cookie({}, {});\n", cpp_string(name), cpp_string(value));
    flow += fmt::format("  {{\n    cowrk::http::request request({}, {});\n", cpp_string(request.method),
                        cpp_string(request.url));
    for (const auto& [name, value] : request.fields) {
      // The user's jar sends those that an earlier response has set.
      const std::string kept = name == "Cookie" ? without_cookies(value, cookies) : value;
      if (name != "Cookie" || !kept.empty())
        flow += fmt::format("    request.header({}, {});\n", cpp_string(name), cpp_string(kept));
    }
    for (const auto& [name, value] : is_home ? wire::field_list() : request.cookies_given)
      flow +=
          fmt::format("    request.header(\"Cookie\", {});\n", cpp_string(fmt::format("{}={}", name, value)));
    if (request.redirects > 0) flow += fmt::format("    request.follow_redirects({});\n", request.redirects);
    if (request.body) flow += fmt::format("    request.body({});\n", cpp_string(*request.body));
    std::string step = request.method + ' ' + request.url.substr(0, request.url.find('?'));
    if (steps.size() < most_step_names) steps.insert(step);
    flow += fmt::format("    co_await u.send(u.step({}), request);\n  }}\n",
                        cpp_string(steps.contains(step) ? step : "others"));
    cookies.insert(request.cookies_set.begin(), request.cookies_set.end());
  }
  return fmt::format(R"(// Run it with: cowrk -s THIS-FILE {}

#include <cowrk/cowrk.hpp>

using namespace std::literals;

cowrk::task<> visit(cowrk::user& u) {{
{}}}
COWRK_SCENARIO(visit);
)",
                     printable(shell_line(arguments_of(test))), flow);
}

}  // namespace cowrk::importers
