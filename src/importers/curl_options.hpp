#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// curl's command line, taken apart.
namespace cowrk::importers {

/// What the import does with an option.
enum class curl_handling : std::uint8_t {
  used,
  /// It changes nothing in what curl sends to an HTTP server.
  harmless,
  /// It changes how curl sends, but not what. A note says that it is left out.
  noted,
  refused,
  refused_with_tls,
  refused_with_proxy
};

struct curl_argument {
  /// The option's long name, without dashes. A URL is "url".
  std::string_view name;
  std::string value;
  curl_handling handling = curl_handling::used;
};

/// The options that apply to the same URLs, in their order.
struct curl_arguments {
  [[nodiscard]] bool has(std::string_view name) const;
  /// The last one's value; empty if there is none.
  [[nodiscard]] std::string last(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;

  std::vector<curl_argument> all;
};

/// One group, and another for each --next. `words` follow the program's name. Throws a setup_error.
std::vector<curl_arguments> read_curl_arguments(std::span<const std::string> words);

/// Throws a setup_error. `advice` says what to do instead, if the usual words do not fit.
[[noreturn]] void refuse_curl_option(std::string_view name, std::string_view advice = {});

}  // namespace cowrk::importers
