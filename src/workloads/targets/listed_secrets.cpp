#include "workloads/targets/listed_secrets.hpp"

#include <fmt/format.h>

#include <map>

#include "secrets/credentials.hpp"
#include "secrets/filter.hpp"

namespace cowrk::targets {
namespace {

/// With a column's number and an "x", this stands for that column while a request is searched.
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

void teach_secrets(const request_set& set) {
  const auto stand_in = [&](const std::string& name) {
    const std::optional<std::size_t> column = set.data ? set.data->find_column(name) : std::nullopt;
    return column ? fmt::format("{}{}x", column_mark, *column) : "0";
  };
  std::map<std::size_t, bool> columns;
  const secrets::secret_visitor note = [&](std::string_view secret, bool is_credential) {
    secrets::learn(secret, is_credential);
    for (std::size_t at = 0; (at = secret.find(column_mark)) != std::string_view::npos;) {
      secret.remove_prefix(at + column_mark.size());
      const auto column = parse_number<std::size_t>(secret.substr(0, secret.find('x')));
      if (column && set.data && *column < set.data->columns()) columns[*column] |= is_credential;
    }
  };

  const auto search_head = [&](std::string_view lines) {
    secrets::mask_head(lines, secrets::head_kind::strict, note);
  };
  for (const compiled_origin& origin : set.origins) search_head(origin.credentials);
  for (const compiled_fields& fields : set.fields) search_head(fields.lines.sketch(stand_in));
  for (const compiled_request& request : set.requests)
    secrets::for_each_secret(request.target.sketch(stand_in), note);
  for (const text_template& body : set.bodies)
    secrets::for_each_secret(body.is_fixed() ? body.text() : std::string_view(body.sketch(stand_in)), note);
  if (set.listed) teach_own_texts(*set.listed);
  if (!set.data) return;
  for (const auto& [column, is_credential] : columns) teach_column(*set.data, column, is_credential);
  teach_secrets(*set.data);
}

void teach_secrets(const data_table& data) {
  for (std::size_t column = 0; column < data.columns(); ++column) {
    if (secrets::is_credential_field(data.column_name(column))) teach_column(data, column, true);
  }
}

}  // namespace cowrk::targets
