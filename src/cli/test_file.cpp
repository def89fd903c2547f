#include "cli/test_file.hpp"

#include <filesystem>
#include <sstream>

#include "cli/flow_tables.hpp"
#include "cli/listing_digest.hpp"
#include "cli/load_flags.hpp"
#include "cli/test_file_pieces.hpp"
#include "cli/toml_keys.hpp"
#include "system/files.hpp"
#include "system/read_ahead.hpp"
#include "text/decoding.hpp"
#include "text/flat_table.hpp"
#include "text/units.hpp"

namespace cowrk::cli {
namespace {

/// `with_line_feeds` for text in parts. It holds the text up to its first line feed.
byte_source with_line_feeds_in(byte_source text) {
  std::string start;
  for (std::size_t searched = 0; start.find('\n', searched) == std::string::npos;) {
    searched = start.size();
    if (!text(start)) return source_of(with_line_feeds(std::move(start)));
  }
  return source_of(std::move(start), std::move(text));
}

/// Gives false if an outline cannot hold the value.
bool set_part(targets::target_store::outline& parts, const flat_value& value) {
  using namespace std::string_view_literals;
  if (value.is == flat_value::type::number) {
    const double seconds = parse_number<double>(value.text).value_or(0);
    parts.at = to_seconds(from_seconds(seconds));
    return value.key == "at"sv && seconds <= to_seconds(std::chrono::days(365));
  }
  if (value.is == flat_value::type::array_item) {
    std::string_view rest = value.text;
    const std::string_view name = take_until(rest, ':');
    return value.key == "header"sv && parts.add_header(name, trim(rest));
  }
  for (const auto& [key, part] :
       {std::pair("url"sv, &parts.path), std::pair("method"sv, &parts.method),
        std::pair("name"sv, &parts.name), std::pair("expect-status"sv, &parts.statuses)}) {
    if (value.key != key) continue;
    *part = value.text;
    return !value.text.empty();
  }
  return false;
}

class reader {
 public:
  explicit reader(test_file& into) : file_(into), places_{into.path} {}

  void read(test_file_pieces& pieces) {
    for (std::string_view piece = pieces.next(); !piece.empty(); piece = pieces.next()) {
      if (!read_flat_target(piece)) {
        toml::table parsed;
        try {
          parsed = parse_toml(piece);
        } catch (const toml::parse_error&) {
          // The cut was inside a string, or there is a mistake.
          parsed = parse(piece = pieces.with_all_the_rest());
        }
        for (const auto& [key, value] : parsed) read_key(key, value);
      }
      places_.lines_before += line_at(piece, piece.size()) - 1;
    }
  }

  targets::target_store listed;
  flows::flow_file steps;
  /// Those tables, without their comments and their layout.
  std::ostringstream steps_text;

 private:
  /// Takes the piece if it is a target as those of a log are. The first of each kind goes the long way, and
  /// so gets all the checks.
  bool read_flat_target(std::string_view piece) {
    if (!piece.starts_with(target_header) ||
        !read_flat_table(piece.substr(target_header.size()), flat_values_))
      return false;
    targets::target_store::outline parts{.line = places_.lines_before + 1};
    return std::ranges::all_of(flat_values_, [&](const flat_value& each) { return set_part(parts, each); }) &&
           listed.add_to_known_kind(parts);
  }

  [[nodiscard]] toml::table parse(std::string_view text) const {
    try {
      return parse_toml(text);
    } catch (const toml::parse_error& problem) {
      fail("{}:{}: {}", file_.path, places_.lines_before + problem.source().begin.line,
           printable(problem.description()));
    }
  }

  void read_key(const toml::key& key, const toml::node& value) {
    if (key == "target") {
      if (!value.is_array_of_tables())
        fail("{}:{}: begin each target with a line [[target]]", file_.path, places_.line_of(key));
      for (const toml::node& each : *value.as_array()) read_target(*each.as_table());
      return;
    }
    if (key == "step" || key == "flow") {
      read_flow_tables(key, value, places_, steps);
      steps_text << *value.as_array();
      return;
    }
    if (key == "vars") {
      read_vars(key, value);
      return;
    }
    const flag* entry = load_command().find(key.str());
    if (entry != nullptr && entry->has(barred::in_test_file))
      fail("{}:{}: {} is not a key; only the command line can give --{}", file_.path, places_.line_of(key),
           quote(key.str()), entry->name);
    if (entry == nullptr && key != "url") {
      std::vector<std::string_view> known = load_command().flag_names();
      known.insert(known.end(), {"url", "vars", "target", "step", "flow"});
      fail("{}:{}: {}", file_.path, places_.line_of(key), unknown_key(key.str(), known));
    }
    places_.at(key, [&] {
      file_.settings.push_back({std::string(key.str()),
                                entry != nullptr ? values_of(*entry, value) : texts_of(value, false),
                                places_.line_of(key)});
    });
  }

  [[nodiscard]] std::vector<std::string> values_of(const flag& entry, const toml::node& value) const {
    const bool is_switch = entry.value_name.empty();
    if (is_switch || (value.is_boolean() && entry.has(flag::optional_value)))
      return std::vector<std::string>(switch_of(value) ? 1 : 0, "true");
    const bool is_list = entry.has(flag::list) && !entry.has(flag::repeats);
    std::vector<std::string> values = texts_of(value, entry.has(flag::repeats) || is_list);
    if (is_list && !values.empty()) values = {join(values, ",")};
    for (std::string& each : values) {
      if (const auto start = entry.path_start(each))
        each = each.substr(0, *start) + file_.beside(each.substr(*start));
    }
    return values;
  }

  void read_vars(const toml::key& key, const toml::node& value) {
    if (!value.is_table())
      fail("{}:{}: begin the variables with a line [vars]", file_.path, places_.line_of(key));
    for (const auto& item : *value.as_table()) {
      places_.at(item.first, [&] {
        const auto* on = item.second.as_boolean();
        file_.vars.push_back({std::string(item.first.str()),
                              {on != nullptr ? fmt::to_string(on->get()) : text_of(item.second)},
                              places_.line_of(item.first)});
      });
    }
    std::ranges::sort(file_.vars, {}, &test_file::setting::line);
  }

  void read_target(const toml::table& keys) {
    targets::target entry{.line = places_.line_of(keys)};
    for (const auto& item : keys) {
      places_.require_known(item.first, targets::target_keys(), target_header);
      places_.at(item.first, [&] { set_target_key(entry, target_key_of(item.first), item.second); });
    }
    if (keys.contains("url") == keys.contains("path"))
      fail("{}:{}: a target needs one url, which may be a path", file_.path, entry.line);
    listed.add(std::move(entry));
  }

  test_file& file_;
  toml_places places_;
  std::vector<flat_value> flat_values_;
};

}  // namespace

test_file::test_file(byte_source text, std::string name) : path(std::move(name)) {
  listing_digest digest;
  test_file_pieces pieces(
      read_ahead(digest.watching(with_line_feeds_in(within_memory(std::move(text), path)))), path);
  reader parser(*this);
  parser.read(pieces);
  if (!parser.steps_text.view().empty()) {
    if (parser.listed.size() > 0)
      fail("{}: it has both [[target]] and steps; a flow of one step is like a target", path);
    parser.steps.path = path;
    complete_flows(parser.steps);
    flows_digest =
        fmt::format("{} ({} steps)", masked_digest(parser.steps_text.view()), parser.steps.steps().size());
    flows = std::make_shared<const flows::flow_file>(std::move(parser.steps));
    return;
  }
  if (settings.empty() && parser.listed.size() == 0)
    fail("{}: it holds no test; begin with a line url = \"http://...\"", path);
  if (parser.listed.size() == 0) return;
  targets_digest = fmt::format("{} ({} targets)", digest.finish(), parser.listed.size());
  targets = std::make_shared<const targets::target_store>(std::move(parser.listed));
}

std::string test_file::beside(const std::string& named) const {
  if (named.empty() || named == "-" || named.starts_with("{{") || path.starts_with("/dev/")) return named;
  return (std::filesystem::path(path).parent_path() / named).string();
}

std::string test_file::url() const {
  const auto found = std::ranges::find(settings, "url", &setting::name);
  return found != settings.end() ? found->values.front() : "";
}

named_files files_written_by(const std::string& path) {
  named_files written;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return written;
  try {
    test_file_pieces pieces(decoded_text(open_file(path), path), path);
    const std::string_view text = pieces.next();
    const toml::table keys = parse_toml(text.substr(0, text.find(target_header)));
    for (const auto& [key, value] : keys) {
      const flag* entry = load_command().find(key.str());
      if (entry != nullptr && entry->file == file_role::written && value.is_string())
        written.emplace_back(key.str(),
                             std::filesystem::path(path).parent_path() / value.value_or(std::string()));
    }
  } catch (const std::runtime_error&) {
    return {};
  }
  return written;
}

}  // namespace cowrk::cli
