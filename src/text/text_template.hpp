#pragma once

#include <cowrk/random.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/data_table.hpp"
#include "text/spliced_text.hpp"
#include "text/variables.hpp"

namespace cowrk {

/// Where a value lands, which decides how it is escaped. `json` tells strings from bare values by itself.
/// `url_part` keeps the slashes and other signs of a URL.
enum class text_context : std::uint8_t { raw, url, url_part, form, header, json, json_string, xml };

/// What stands for a value, of all that is in double braces. `known` leaves any other name as it is.
enum class placeholders : std::uint8_t { none, known, all };

bool has_placeholder(std::string_view text, placeholders wanted);

/// Whether the placeholder of that name gives a number that cowrk counts or draws.
bool is_number_placeholder(std::string_view name);

/// How to escape values in a body, by its Content-Type or, lacking one, by its look.
text_context context_of_body(const std::string* content_type, std::string_view body);

/// A value that one user holds, such as a capture.
struct own_value {
  std::string text;
  data_table::type type = data_table::type::unknown;
};

/// What varies from one request to the next.
struct template_values {
  std::uint64_t sequence;
  std::size_t row;
  const data_table* data;
  random_source& random;
  std::span<const own_value> own;
};

struct text_range {
  std::size_t start;
  std::size_t end;
};

/// Text with placeholders, split once into literal pieces and the values between them.
class text_template {
 public:
  void append_literal(std::string_view text) { own_ += text; }
  /// Throws a setup_error for a malformed placeholder.
  void append(std::string_view text, text_context where, placeholders wanted = placeholders::all);

  /// Makes this the whole text, without a copy.
  void adopt(std::shared_ptr<const std::string> text, text_context where, placeholders wanted);

  /// Makes constants of the placeholders that name one of these. Throws a setup_error.
  void fill_in(const variables& known);

  /// The text, if its only placeholders are constants.
  [[nodiscard]] std::optional<std::string> constant_text() const;
  [[nodiscard]] bool has_columns() const;
  /// Whether a column goes in without escapes, so that it can change the structure of the text.
  [[nodiscard]] bool has_raw_values() const;

  /// The text, with what `stand_in` gives for each placeholder's name. Constants are filled in.
  [[nodiscard]] std::string sketch(const std::function<std::string(const std::string& name)>& stand_in) const;

  /// Adds the names that can only be columns, as often as they occur.
  void list_columns(std::vector<std::string>& names) const;
  /// `place_of` gives where a name's value is among a user's own, if it is one of those. Call it before
  /// `bind`.
  void bind_own(
      const std::function<std::optional<std::size_t>(const std::string& name, text_context where)>& place_of);
  /// Finds the columns in `data`, which may be null. Adds those that land in a header to `in_headers`.
  void bind(const data_table* data, std::vector<std::size_t>& in_headers);

  [[nodiscard]] bool is_fixed() const { return holes_.empty(); }
  [[nodiscard]] std::string_view text() const { return adopted_ ? *adopted_ : own_; }
  /// The least that rendering copies, if literals longer than `copy_limit` are shared.
  [[nodiscard]] std::size_t copied_size(std::size_t copy_limit) const;
  void render(std::string& out, const template_values& values) const;
  /// The same, and `varying` gets where each value has landed that is no constant.
  void render(std::string& out, const template_values& values, std::vector<text_range>& varying) const;
  /// The same, but long literals are shared and not copied.
  void render(spliced_text& out, const template_values& values) const;

 private:
  struct hole {
    enum class source : std::uint8_t { sequence, random, zipf, uuid, column, own, constant };

    /// Where the placeholder lies in the text.
    std::size_t start;
    std::size_t end;
    text_context where;
    source from;
    /// Or a constant's text, escaped.
    std::string name;
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    /// Or the place among a user's own values.
    std::size_t column = 0;
    std::shared_ptr<const zipf_distribution> zipf;
  };

  template <class Literal, class Value>
  void for_each_piece(Literal literal, Value value) const;
  static void fill(const hole& each, std::string& out, const template_values& values);
  void find_holes(std::size_t from, text_context where, placeholders wanted);
  void add_hole(std::size_t start, std::size_t end, text_context where);
  static void make_constant(hole& each, std::string_view value, std::string_view kind, std::string_view name);

  std::string own_;
  std::shared_ptr<const std::string> adopted_;
  std::vector<hole> holes_;
};

/// `text` as a template that renders just that.
std::string escape_braces(std::string_view text);

/// Fills in {{env:NAME}}, the variables and literal braces. Throws a setup_error for any other placeholder.
std::string fill_constants(std::string_view text, text_context where = text_context::raw,
                           placeholders wanted = placeholders::all, const variables& known = {});

/// Appends `text` escaped for the inside of a JSON string.
void append_json_escaped(std::string& out, std::string_view text);

}  // namespace cowrk
