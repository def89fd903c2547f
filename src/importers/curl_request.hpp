#pragma once

#include "importers/curl_files.hpp"
#include "importers/curl_options.hpp"
#include "importers/importers.hpp"

namespace cowrk::importers {

/// The method, headers and body that a group of curl's options gives each of its URLs.
class curl_request {
 public:
  /// Throws a setup_error, as `make` does. For a scenario, every file is read at once.
  curl_request(const curl_arguments& given, curl_files& files, recording& test, bool for_scenario);

  /// What is added to each URL's query.
  [[nodiscard]] const std::string& query() const { return query_; }
  /// Without its URL and its cookies. `upload` is the file of -T, or empty.
  recorded_request make(const std::string& upload);
  /// Adds a header of curl's own, unless -H gives or removes it.
  void imply(recorded_request& request, std::string_view name, std::string_view value) const;

 private:
  void add_header(std::string_view line);
  void add_headers();
  void add_data(const curl_argument& data, bool is_only);
  std::string url_encoded(const std::string& value);
  void set_body(recorded_request& request, shell_input content);
  void add_range(recorded_request& request) const;
  void check_length(recorded_request& request);

  const curl_arguments& given_;
  curl_files& files_;
  recording& test_;
  bool for_scenario_;
  recorded_request shared_;
  std::string query_;
  /// The headers that -H keeps curl from adding.
  wire::field_list removed_;
};

}  // namespace cowrk::importers
