#include "cli/read_body.hpp"

#include "cli/complete_arguments.hpp"
#include "core/shared_values.hpp"
#include "system/files.hpp"
#include "text/decoding.hpp"

namespace cowrk::cli {
namespace {

/// The variants of a sweep hold one copy.
std::shared_ptr<const std::string> shared_text(const std::string& text) {
  static shared_values<std::string> bodies;
  return bodies.get(text, [&] { return text; });
}

std::shared_ptr<const std::string> read_body_file(const arguments& given, const std::string& path,
                                                  const std::string* type) {
  const std::shared_ptr<const std::string> bytes = read_shared_file(input_path(path));
  const targets::text_rules rules = text_rules_of(given);
  if (given.has("grpc")) return shared_text(decode_text(*bytes, path, rules.encoding));
  const std::shared_ptr<const std::string> sent = targets::body_from_file(bytes, path, type, rules).bytes;
  return sent == bytes ? bytes : shared_text(*sent);
}

}  // namespace

void read_body(const arguments& given, engine::plan& plan) {
  const std::string* type = wire::find_field(plan.fields, "content-type");
  given.read("body", plan.body, shared_text);
  given.read("body-file", plan.body,
             [&](const std::string& path) { return read_body_file(given, path, type); });

  const std::size_t length = plan.body ? plan.body->size() : 0;
  if (given.has_any(brings::own_bodies) || given.has_any(brings::prompts) || has_templated_body(given, plan))
    return;
  given.each("header", [&](const std::string& line) {
    const auto [name, value] = wire::parse_field(line);
    if (equals_ignoring_case(name, "content-length") && parse_number<std::size_t>(value) != length)
      fail("Content-Length is {}, but the body has {} bytes; leave the header out", quote(value), length);
  });
}

bool has_templated_body(const arguments& given, const engine::plan& plan) {
  return plan.body && has_placeholder(*plan.body, text_rules_of(given).filled) &&
         !targets::is_binary(*plan.body);
}

}  // namespace cowrk::cli
