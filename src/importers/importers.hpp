#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "wire/fields.hpp"

// Turns what other tools have recorded into a test. Nothing here runs a command or sends a request.
// Each reader takes decoded text, and throws a setup_error that names the file and the line.
namespace cowrk::importers {

/// All its text is literal.
struct recorded_request {
  std::string method = "GET";
  /// Or a path.
  std::string url;
  wire::field_list fields;
  std::optional<std::string> body;
  std::string body_file;
  /// As -F takes them. These alone may have placeholders.
  std::vector<std::string> form;
  /// Seconds from the first request.
  std::optional<double> at;
  /// Of its response; zero if that is not known.
  unsigned status = 0;
  /// How long it took, and the names of the cookies that its response set, if those are known.
  double took_s = 0;
  std::vector<std::string> cookies_set;
  /// Its response, which is kept only for a flow. The body is empty unless it is text.
  wire::field_list response_fields;
  std::string response_type;
  std::string response_body;

  // Only a scenario can do these for a single request.
  /// How many redirects it follows.
  unsigned redirects = 0;
  /// Whether the user's jar is emptied before it, and what is then put into the jar.
  bool clears_cookies = false;
  wire::field_list cookies_given;

  [[nodiscard]] bool has_text_body() const;
};

struct recording {
  /// The origin that paths go to. Empty if it is not known.
  std::string url;
  /// Long flags and their values; "true" for a switch.
  wire::field_list settings;
  std::vector<recorded_request> requests;
  /// What was left out, or may surprise.
  std::vector<std::string> notes;
  /// Whether its text holds what `marked_variable` gives.
  bool has_variables = false;

  /// Takes a request with a whole URL.
  void add(recorded_request request);
  /// After the last of those: the commonest origin becomes `url`, and its requests get paths.
  void choose_url();
  void note_once(std::string note);
  /// How long the user paused before each request, in seconds. It is zero if the pause was the browser's.
  [[nodiscard]] std::vector<double> pauses() const;
};

/// A scenario or a flow gives so many steps a name of their own.
inline constexpr std::size_t most_step_names = 100;

/// The value of a Cookie header, without the cookies of those names.
std::string without_cookies(std::string_view header, const std::set<std::string, std::less<>>& names);

/// Stands, in text that is otherwise literal, for a variable that the run takes from its environment. That
/// keeps a secret out of the test file.
std::string marked_variable(std::string_view name);
bool has_variable(std::string_view text);
/// A test file, with a placeholder for each of those.
std::string with_placeholders(std::string_view test_file);

struct origin_choice {
  bool all = false;
  std::vector<std::string> others;
};

recording read_curl_commands(std::string_view text, std::string_view name, bool for_scenario = false);
recording read_har(std::string_view text, std::string_view name, const origin_choice& origins,
                   bool keeps_responses = false);

std::string format_test_file(const recording& test);
std::string format_scenario(const recording& test);

}  // namespace cowrk::importers
