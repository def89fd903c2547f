#include "cli/complete_arguments.hpp"

#include "cli/given_files.hpp"
#include "cli/load_flags.hpp"
#include "cli/read_variables.hpp"
#include "cli/test_file.hpp"
#include "net/url.hpp"
#include "system/files.hpp"
#include "text/decoding.hpp"
#include "text/hidden_values.hpp"
#include "text/json_records.hpp"
#include "text/text_template.hpp"
#include "workloads/targets/target.hpp"

namespace cowrk::cli {
namespace {

std::string name_of_header(std::string_view line) { return to_lower(trim(line.substr(0, line.find(':')))); }

std::vector<std::string> with_header_files(const std::vector<std::string>& values, arguments& given) {
  std::vector<std::string> headers;
  for (const std::string& value : values) {
    if (!value.starts_with('@')) {
      headers.push_back(value);
      continue;
    }
    const std::string path = input_path(value.substr(1));
    given.expanded_files.emplace_back("header", path);
    const std::string text = decode_text(read_file(path), path, given.text("encoding"));
    std::string_view rest = text;
    for (std::size_t line = 1; !rest.empty(); ++line) {
      const std::string_view header = trim_cell(take_line(rest));
      if (header.empty() || header.starts_with('#')) continue;
      // The line is not shown, since it may be a secret.
      if (header.find(':') == std::string_view::npos || !wire::is_token(name_of_header(header)))
        fail("{}:{}: this is no header; write it like 'Name: value'", path, line);
      headers.emplace_back(header);
    }
  }
  return headers;
}

void read_header_files(arguments& given) {
  if (given.has("header")) given.flags["header"] = with_header_files(given.all("header"), given);
}

/// Whether the command line has this flag, or one that takes its place.
bool is_overridden(const arguments& typed, std::string_view name) {
  if (name == "self" && (typed.has("server") || !typed.server_url.empty())) return true;
  if (const topic shared = load_command().find(name)->decides; shared != topic::none)
    return typed.has_any(shared);
  return typed.has(name) || (name == "self" && has_url(typed));
}

void add_test_file(arguments& given) {
  const std::string path = input_path(given.text("config"));
  if (given.all("config").size() > 1) fail("--config takes one file");
  byte_source bytes;
  given.read("config", bytes, [&](const std::string& /*typed*/) { return open_file(path); });
  const auto file =
      std::make_shared<test_file>(decoded_text(std::move(bytes), path, given.text("encoding")), path);
  const arguments typed = given;
  // The headers come last, since their files may be in the test file's encoding.
  std::partition(file->settings.begin(), file->settings.end(),
                 [](const test_file::setting& each) { return each.name != "header"; });
  bool is_literal = false;
  for (const test_file::setting& each : file->settings) {
    is_literal = is_literal || (each.name == "template" && each.values.empty());
    if (each.name == "url") {
      if (!has_url(typed) && !typed.has("self"))
        given.operands.insert(given.operands.begin(), each.values.front());
    } else if (each.name == "header") {
      std::vector<std::string> headers = with_header_files(each.values, given);
      std::erase_if(headers, [&](const std::string& header) {
        return typed.typed.contains(name_of_header(header) + ':');
      });
      given.flags["header"].insert(given.flags["header"].begin(), headers.begin(), headers.end());
      if (!typed.has("header")) given.places["header"] = fmt::format("{}:{}", path, each.line);
    } else if (!each.values.empty() && !is_overridden(typed, each.name)) {
      given.flags[each.name] = each.values;
      given.places[each.name] = fmt::format("{}:{}", path, each.line);
    }
  }
  std::erase_if(given.flags, [](const auto& entry) { return entry.second.empty(); });
  if (is_literal && !typed.has_any(topic::placeholders) && !given.has("data") && !file->flows)
    given.flags["no-template"] = {"true"};
  if (typed.has("targets")) file->targets = nullptr;
  if (file->targets && given.has("targets")) fail("{}: it has both targets and [[target]]; keep one", path);
  given.config = file;
}

void fill_flag(arguments& given, const std::string& name, text_context where = text_context::raw) {
  const targets::text_rules rules = text_rules_of(given);
  const flag& entry = *load_command().find(name);
  std::vector<std::string> filled;
  given.each(name, [&](const std::string& value) {
    std::string& text = filled.emplace_back(
        entry.filled == filling::variables ? rules.vars.filled_into(value) : rules.constant(value, where));
    // Only now does it show whether the path is relative.
    if (given.places.contains(name) && entry.path_start(value) == 0 && value.starts_with("{{") &&
        !rules.vars.filled_into(value).starts_with("{{"))
      text = given.config->beside(text);
  });
  if (!filled.empty()) given.flags[name] = std::move(filled);
}

/// Turns -b @FILE into --body-file FILE.
void name_body_file(arguments& given) {
  const std::string body = given.text("body");
  if (!body.starts_with('@')) return;
  given.refuse_together("body", "body-file", "a request has one body");
  const std::string path = text_rules_of(given).constant(body.substr(1));
  if (path != "-" && ::access(path.c_str(), F_OK) != 0) {
    fail("--body: there is no file {}; to start a body with an @, write {}, or put the body into a file",
         quote(path), R"({{"@"}})");
  }
  given.flags.erase("body");
  given.flags["body-file"] = {path};
}

/// For a workload that takes the body as it is.
void fill_body(arguments& given) {
  std::optional<std::string> type;
  for (const std::string& header : given.all("header")) {
    if (name_of_header(header) == "content-type") type = header;
  }
  given.each("body-file", [&](const std::string& path) {
    const targets::body_content content = targets::body_from_file(
        read_shared_file(input_path(path)), path, type ? &*type : nullptr, text_rules_of(given));
    if (content.is_template && !given.has("body")) given.flags["body"] = {*content.bytes};
  });
  if (!given.has("body")) return;
  given.flags.erase("body-file");
  fill_flag(given, "body", context_of_body(type ? &*type : nullptr, given.text("body")));
}

void require_one_reader_of_input(const arguments& given) {
  std::string first;
  for (const auto& [name, path] : files_read(given)) {
    if (path != input_path("-") || name == first) continue;
    if (!first.empty()) fail("--{} and --{} cannot both be standard input", first, name);
    first = name;
  }
}

/// These mean something else to curl, hey or oha.
void refuse_foreign_habits(const arguments& given) {
  const bool needs_url = !given.has("self") && !given.has("config") && !given.has("sweep");
  if (needs_url && given.has("quiet") && given.operands.size() > 1 &&
      parse_number<unsigned>(given.operands.front()))
    fail("-q is --quiet, and takes no value; the rate is -R");
  for (const std::string_view name : {"data", "json", "duration"}) {
    const std::string value = given.text(name);
    const bool is_form =
        name != "json" && value.find('=') != std::string::npos && ::access(value.c_str(), F_OK) != 0;
    if (!looks_like_json(value) && !is_form) continue;
    fail("--{} takes {}; to send a body, write -b TEXT{}", name,
         name == "duration" ? "a time" : "a file's name",
         is_form ? " -H 'Content-Type: application/x-www-form-urlencoded'" : "");
  }
}

}  // namespace

bool has_url(const arguments& given) {
  if (!given.operands.empty() && !given.server_url.empty() && given.operands.front().starts_with('/'))
    return true;
  return !given.operands.empty() && (net::is_absolute_url(net::with_implied_scheme(given.operands.front())) ||
                                     given.operands.front().starts_with("{{"));
}

targets::text_rules text_rules_of(const arguments& given) {
  placeholders filled = placeholders::known;
  if (given.has("template") || given.has("data") || given.has("var") || given.config)
    filled = placeholders::all;
  if (given.has("no-template")) filled = placeholders::none;
  return {filled, given.text("encoding"), given.vars};
}

void note_typed(arguments& given, const std::string& name, const std::string& value) {
  given.typed.insert(name);
  if (name == "auth") given.typed.insert("authorization:");
  if (name != "header") return;
  for (const std::string& header : with_header_files({value}, given)) {
    const std::string field = name_of_header(header);
    // A swept header replaces the test file's.
    if (given.typed.insert(field + ':').second && given.config && given.has("header"))
      std::erase_if(given.flags["header"],
                    [&](const std::string& line) { return name_of_header(line) == field; });
  }
}

void complete_arguments(arguments& given) {
  refuse_foreign_habits(given);
  given.each("encoding", checked_encoding);
  read_header_files(given);
  for (const auto& [name, values] : given.flags) {
    for (const std::string& value : values) note_typed(given, name, value);
  }
  if (has_url(given) || given.has("self")) given.typed.insert("url");
  if (given.has("config")) add_test_file(given);
  given.each("encoding", checked_encoding);
  require_one_reader_of_input(given);
  fill_flags(given);
}

void fill_flags(arguments& given) {
  for (const auto& [name, values] : given.unfilled) given.flags[name] = values;
  read_variables(given);
  const auto has_constant = [&](const std::string& value) {
    return value.find("{{env:") != std::string::npos || given.vars.filled_into(value) != value;
  };
  for (const auto& [name, values] : given.flags) {
    const filling filled = load_command().find(name)->filled;
    if (filled == filling::none ||
        (filled != filling::constants && std::ranges::none_of(values, has_constant)))
      continue;
    given.unfilled[name] = values;
    fill_flag(given, name);
  }
  if (given.unfilled.contains("auth")) hidden_values().add(to_base64(given.text("auth")));
}

void complete_request_flags(arguments& given, bool fills_once) {
  read_header_files(given);
  name_body_file(given);
  if (given.operands.empty()) return;
  std::string& url = given.operands.front();
  const targets::text_rules rules = text_rules_of(given);
  if (rules.filled != placeholders::none) url = targets::fill_origin(url, rules.vars);
  url = net::with_implied_scheme(url);
  if (!fills_once) return;
  url = rules.constant(url, text_context::url);
  fill_flag(given, "header", text_context::header);
  fill_body(given);
}

}  // namespace cowrk::cli
