#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "importers/importers.hpp"
#include "text/json_records.hpp"

// Rebuilds one request of an HTTP Archive from what its recorder kept.
namespace cowrk::importers {

/// A value of the archive, or the lack of one.
struct har_value {
  har_value operator[](std::string_view key) const {
    return {document, at ? document->member(*at, key) : std::nullopt};
  }
  [[nodiscard]] std::string text() const { return at ? document->string_of(*at) : ""; }
  [[nodiscard]] bool is_string() const { return at && document->is_string(*at); }
  [[nodiscard]] std::vector<har_value> items() const;
  /// Of a list of objects that each have a name and a value.
  [[nodiscard]] wire::field_list pairs() const;
  /// The first value in such a list that has this name, in any case. Empty if there is none.
  [[nodiscard]] std::string value_named(std::string_view name) const;

  const json_document* document;
  std::optional<json_document::position> at;
};

/// Whether a recorder writes the names and values of a form or a query as they were sent, or decodes them.
enum class har_parameters : std::uint8_t { unknown, as_sent, decoded };

/// What is known of the program that wrote an archive.
struct har_recorder {
  explicit har_recorder(har_value log);

  bool is_firefox = false;
  bool is_browser = false;
  har_parameters parameters = har_parameters::unknown;
};

/// What a recorder writes for bytes that it could not take for text.
inline constexpr std::string_view lost_bytes = "\xef\xbf\xbd";

/// A form or a query, from its names and values. `size` is that of the text that was sent, if it is known.
/// Throws a setup_error if they could stand for several texts, or for none of that size.
std::string join_parameters(const wire::field_list& pairs, const har_recorder& recorder,
                            std::optional<std::size_t> size);

/// Gives the request, which has its headers, the body of the archive's `sent`. Returns a note, or nothing.
/// Throws a setup_error that says why the body cannot be rebuilt.
std::string add_har_body(har_value sent, const har_recorder& recorder, recorded_request& request);

/// Gives the request the headers of the archive's `response`, and its content if that is text.
void add_har_response(har_value response, recorded_request& request);

/// The request of an entry, without its body. Throws a setup_error that says why it cannot be rebuilt.
recorded_request read_har_head(har_value entry, const har_recorder& recorder);

}  // namespace cowrk::importers
