#pragma once

#include <optional>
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

  // Only a scenario can do these for a single request.
  /// How many redirects it follows.
  unsigned redirects = 0;
  /// Whether the user's jar is emptied before it, and what is then put into the jar.
  bool clears_cookies = false;
  wire::field_list cookies_given;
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
};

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
recording read_har(std::string_view text, std::string_view name, const origin_choice& origins);

std::string format_test_file(const recording& test);
std::string format_scenario(const recording& test);

}  // namespace cowrk::importers
