#pragma once

#include <cowrk/random.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "wire/spliced_text.hpp"
#include "workloads/targets/data_table.hpp"

namespace cowrk::targets {

/// Where a value lands, which decides how it is escaped. `json` tells strings from bare values by itself.
enum class context : std::uint8_t { raw, url, header, json, json_string, xml };

/// How to escape values in a body, by its Content-Type or, lacking one, by its look.
context context_of_body(const std::string* content_type, std::string_view body);

/// What varies from one request to the next.
struct template_values {
  std::uint64_t sequence;
  std::size_t row;
  const data_table* data;
  random_source& random;
};

/// Text with placeholders, split once into literal pieces and the values between them.
class text_template {
 public:
  void append_literal(std::string_view text) { literals_ += text; }
  /// Throws a setup_error for a malformed placeholder.
  void append(std::string_view text, context where);

  /// Adds the names that can only be columns.
  void list_columns(std::vector<std::string>& names) const;
  /// Finds the columns in `data`, which may be null. Adds those that land in a header to `in_headers`.
  void bind(const data_table* data, std::vector<std::size_t>& in_headers);

  [[nodiscard]] bool is_fixed() const { return holes_.empty(); }
  [[nodiscard]] std::string_view literal_text() const { return literals_; }
  void render(std::string& out, const template_values& values) const;
  /// The same, but long literals are shared and not copied.
  void render(wire::spliced_text& out, const template_values& values) const;

 private:
  struct hole {
    enum class source : std::uint8_t { sequence, random, uuid, column };

    /// Where it lies among the literals.
    std::size_t offset;
    context where;
    source from;
    std::string name;
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    std::size_t column = 0;
  };

  static void fill(const hole& each, std::string& out, const template_values& values);
  void add_hole(std::string_view name, context where);

  std::string literals_;
  std::vector<hole> holes_;
};

/// Appends `text` escaped for the inside of a JSON string.
void append_json_escaped(std::string& out, std::string_view text);

}  // namespace cowrk::targets
