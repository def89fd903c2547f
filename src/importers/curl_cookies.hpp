#pragma once

#include <set>
#include <string>
#include <vector>

#include "importers/curl_files.hpp"
#include "importers/curl_options.hpp"
#include "importers/importers.hpp"
#include "net/url.hpp"

namespace cowrk::importers {

/// Whether curl keeps the cookies that responses set.
bool has_cookie_engine(const curl_arguments& given);

/// A line of the file that curl's -c writes.
struct saved_cookie {
  std::string domain;
  bool covers_subdomains = false;
  std::string path;
  bool is_secure = false;
  std::string name;
  std::string value;
};

/// Follows a script's cookies from one request to the next.
class curl_cookies {
 public:
  curl_cookies(recording& test, curl_files& files, bool for_scenario)
      : test_(test), files_(files), for_scenario_(for_scenario) {}

  /// Gives the next request its cookies. Throws a setup_error if the test could not send those that curl
  /// would.
  void add_to(recorded_request& request, const curl_arguments& given, const net::url& url);
  /// After the last request of a group of options.
  void end_group(const curl_arguments& given);
  void end_command() { command_has_jar_ = false; }

 private:
  /// Whether the request gets cookies that earlier responses have set.
  bool continues(const curl_arguments& given);
  void load(const std::string& path, bool drops_session);

  recording& test_;
  curl_files& files_;
  bool for_scenario_;
  bool command_has_jar_ = false;
  /// Whether the last request kept cookies.
  bool is_unbroken_ = false;
  /// The files that commands have saved cookies in, and those of them that hold what the user's jar does.
  std::set<std::string> saved_;
  std::set<std::string> current_;
  /// From files that were there before the script. In a scenario, those that are not in the user's jar yet.
  std::vector<saved_cookie> loaded_;
};

}  // namespace cowrk::importers
