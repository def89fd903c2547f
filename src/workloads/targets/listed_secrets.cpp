#include "workloads/targets/listed_secrets.hpp"

#include <fmt/format.h>

#include <map>

#include "secrets/credentials.hpp"
#include "secrets/filter.hpp"

namespace cowrk::targets {
namespace {

/// With a number and an "x", this stands for a placeholder while a request is searched.
constexpr std::string_view column_mark = "cowrkcolumn";

void teach_column(const data_table& data, std::size_t column, bool is_credential) {
  for (std::size_t row = 0; row < data.size(); ++row) secrets::learn(data.cell(row, column), is_credential);
}

/// Any header that is not known to be harmless may be a secret as a whole. But a log has too many referers
/// for that, and they are URLs like its paths, so of the later ones only the secrets in them count.
void teach_own_texts(const target_store& listed) {
  constexpr std::size_t most_whole_values = 1000;
  const auto teach_named = [](std::string_view text) {
    secrets::mask_named_secrets(text.substr(0, secrets::longest_search), secrets::learn);
  };
  std::ranges::for_each(listed.paths(), teach_named);
  for (std::size_t i = 0; i < varying_headers.size(); ++i) {
    const std::deque<std::string_view>& values = listed.header_values(i);
    std::ranges::for_each(values, teach_named);
    for (std::size_t value = 1; value < std::min(values.size(), most_whole_values + 1); ++value) {
      secrets::mask_head(fmt::format("{}: {}\r\n", varying_headers[i], values[value]),
                         secrets::head_kind::strict, secrets::learn);
    }
  }
}

}  // namespace

std::string secret_search::sketch_of(const text_template& text) {
  return text.sketch([&](const std::string& name) -> std::string {
    if (is_number_placeholder(name)) return "0";
    const auto number = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
    if (number == names_.size()) names_.push_back(name);
    return fmt::format("{}{}x", column_mark, number);
  });
}

void secret_search::note(std::string_view secret, bool is_credential) {
  secrets::learn(secret, is_credential);
  for (std::size_t at = 0; (at = secret.find(column_mark)) != std::string_view::npos;) {
    secret.remove_prefix(at + column_mark.size());
    const auto number = parse_number<std::size_t>(secret.substr(0, secret.find('x')));
    if (number && *number < names_.size()) found_[names_[*number]] |= is_credential;
  }
}

void secret_search::in_head(std::string_view lines) {
  secrets::mask_head(lines, secrets::head_kind::strict, std::bind_front(&secret_search::note, this));
}

void secret_search::in_fields(const text_template& lines) { in_head(sketch_of(lines)); }

void secret_search::in_field(std::string_view name, const text_template& value) {
  in_head(fmt::format("{}: {}\r\n", name, sketch_of(value)));
}

void secret_search::in_text(const text_template& text) {
  secrets::for_each_secret(text.is_fixed() ? text.text() : std::string_view(sketch_of(text)),
                           std::bind_front(&secret_search::note, this));
}

void secret_search::teach(const data_table& data) const {
  for (const auto& [name, is_credential] : found_) {
    if (const std::optional<std::size_t> column = data.find_column(name))
      teach_column(data, *column, is_credential);
  }
  teach_secrets(data);
}

void teach_secrets(const request_set& set) {
  secret_search search;
  for (const compiled_origin& origin : set.origins)
    secrets::mask_head(origin.credentials, secrets::head_kind::strict, secrets::learn);
  for (const compiled_fields& fields : set.fields) search.in_fields(fields.lines);
  for (const compiled_request& request : set.requests) search.in_text(request.target);
  for (const text_template& body : set.bodies) search.in_text(body);
  if (set.listed) teach_own_texts(*set.listed);
  if (set.data) search.teach(*set.data);
}

void teach_secrets(const data_table& data) {
  for (std::size_t column = 0; column < data.columns(); ++column) {
    if (secrets::is_credential_field(data.column_name(column))) teach_column(data, column, true);
  }
}

}  // namespace cowrk::targets
