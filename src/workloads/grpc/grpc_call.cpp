#include "workloads/grpc/grpc_call.hpp"

#include <filesystem>

#include "core/errors.hpp"
#include "system/files.hpp"
#include "system/modules.hpp"
#include "text/decoding.hpp"
#include "text/json_document.hpp"
#include "wire/grpc/frames.hpp"

namespace cowrk::grpc {
namespace {

namespace fs = std::filesystem;

std::string read_source(const std::string& path, const std::string& encoding) {
  return with_line_feeds(decode_text(read_file(path), path, encoding));
}

/// Imports are looked for in the given paths, and then beside the file and in each folder above it.
void add_source(wire::grpc_schema& schema, const std::string& path, const schema_files& files) {
  std::vector<fs::path> roots(files.import_paths.begin(), files.import_paths.end());
  for (fs::path folder = fs::absolute(path).lexically_normal(); folder.has_relative_path();)
    roots.push_back(folder = folder.parent_path());
  roots.emplace_back(".");
  const std::string text = read_source(path, files.encoding);
  schema.add_source(path, [=](const std::string& name) -> std::optional<std::string> {
    if (name == path) return text;
    for (const fs::path& root : roots) {
      std::error_code ignored;
      const std::string file = root / name;
      if (fs::is_regular_file(file, ignored)) return read_source(file, files.encoding);
    }
    return std::nullopt;
  });
}

}  // namespace

std::vector<std::string> split_messages(std::string_view json) {
  detail::json_document document;
  std::vector<std::string> messages;
  for (json = trim(json); !json.empty();) {
    const std::size_t size = detail::json_document::offset_of_fault(json);
    document.parse(json.substr(0, size));
    const auto whole = document.find("");
    if (!whole && detail::json_document::is_too_deep(json))
      fail("message {} is nested more than {} levels deep", messages.size() + 1,
           detail::json_document::deepest);
    if (!whole) fail("message {} is not valid JSON", messages.size() + 1);
    if (!document.is_array(*whole)) messages.push_back(document.text_of(*whole));
    for (const auto item : document.items(*whole)) messages.push_back(document.text_of(item));
    json.remove_prefix(size);
  }
  return messages;
}

method_name::method_name(std::string_view text) {
  const std::string_view name = text.substr(text.starts_with('/') ? 1 : 0);
  const std::size_t divider = name.find_last_of("/.");
  service = name.substr(0, divider);
  method = divider == std::string_view::npos ? "" : name.substr(divider + 1);
  const std::string both = service + method;
  if (service.empty() || method.empty() || !std::all_of(both.begin(), both.end(), is_in_full_name))
    fail("{} is not a method; write it like package.Service/Method", quote(text));
}

std::unique_ptr<wire::grpc_schema> make_schema() {
  return std::unique_ptr<wire::grpc_schema>(
      module_function<decltype(cowrk_make_grpc_schema)>("protobuf", "cowrk_make_grpc_schema")());
}

std::unique_ptr<wire::grpc_schema> load_schema(const schema_files& files) {
  std::unique_ptr<wire::grpc_schema> schema = make_schema();
  std::string place = "--proto";
  try {
    for (const std::string& path : files.sources) add_source(*schema, path, files);
    for (const std::string& path : files.descriptor_sets) {
      place = "--protoset " + quote(path);
      schema->add_descriptor_set(read_file(path));
    }
  } catch (const setup_error& problem) {
    fail("{}: {}", place, printable(problem.what()));
  }
  return schema;
}

std::string encode_body(const wire::grpc_method& method, std::string_view json) {
  std::string body;
  try {
    if (method.takes_stream) {
      for (const std::string& message : split_messages(json))
        wire::append_grpc_message(body, method.encode(message));
    } else {
      wire::append_grpc_message(body, method.encode(json));
    }
  } catch (const setup_error& problem) {
    fail("the JSON for {}: {}", method.path.substr(1), printable(problem.what()));
  }
  return body;
}

wire::field_list call_fields(duration timeout, const wire::field_list& own) {
  wire::field_list fields{{"content-type", "application/grpc"},
                          {"te", "trailers"},
                          {"grpc-timeout", wire::grpc_timeout(timeout)}};
  std::erase_if(fields, [&](const auto& field) { return wire::find_field(own, field.first) != nullptr; });
  return fields;
}

std::string target_for(const net::url& server, std::string_view path) {
  std::string_view prefix = server.target;
  if (prefix.find('?') != std::string_view::npos) fail("the URL of a gRPC server can have no query");
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  return std::string(prefix).append(path);
}

}  // namespace cowrk::grpc
