#pragma once

#include "client/options.hpp"
#include "text/strings.hpp"
#include "wire/fields.hpp"

// What turns a method's name and some JSON into an HTTP/2 request. Bad input throws a setup_error.
namespace cowrk::grpc {

/// Where the services are described. If no file has one, the server is asked.
struct schema_files {
  std::vector<std::string> sources;
  std::vector<std::string> import_paths;
  std::vector<std::string> descriptor_sets;
  /// Of the sources; empty for UTF-8.
  std::string encoding;

  [[nodiscard]] bool empty() const { return sources.empty() && descriptor_sets.empty(); }
};

constexpr bool is_in_full_name(char c) { return is_alphanumeric(c) || c == '_' || c == '.'; }

struct method_name {
  /// From "package.Service/Method" or "package.Service.Method".
  explicit method_name(std::string_view text);

  std::string service;
  std::string method;
};

std::unique_ptr<wire::grpc_schema> make_schema();
std::unique_ptr<wire::grpc_schema> load_schema(const schema_files& files);

/// The messages of a stream, from a JSON array of them, or from one after another.
std::vector<std::string> split_messages(std::string_view json);

/// The body of a call. For a method that takes a stream, `json` is an array of messages, or one after
/// another.
std::string encode_body(const wire::grpc_method& method, std::string_view json);

/// The fields that every call has, but for those that `own` has already.
wire::field_list call_fields(duration timeout, const wire::field_list& own);

/// The request target for a method, behind the URL's own path.
std::string target_for(const net::url& server, std::string_view path);

}  // namespace cowrk::grpc
