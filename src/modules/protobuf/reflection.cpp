#include "modules/protobuf/reflection.hpp"

#include <google/protobuf/unknown_field_set.h>

#include "core/errors.hpp"

namespace cowrk::protobuf {
namespace {

namespace pb = google::protobuf;

// Field numbers of ServerReflectionRequest and ServerReflectionResponse. They are all that is needed of
// those.
constexpr int file_by_filename = 3;
constexpr int file_containing_symbol = 4;
constexpr int list_services = 7;
constexpr int file_descriptor_response = 4;
constexpr int list_services_response = 6;

std::vector<std::string> values_of(int field, const std::string& message) {
  pb::UnknownFieldSet all;
  if (!all.ParseFromString(message)) fail("the server's reflection sent a malformed reply");
  std::vector<std::string> values;
  for (int i = 0; i < all.field_count(); ++i) {
    const pb::UnknownField& each = all.field(i);
    if (each.number() == field && each.type() == pb::UnknownField::TYPE_LENGTH_DELIMITED)
      values.emplace_back(each.length_delimited());
  }
  return values;
}

/// Each answer is a message whose first field is a list.
std::vector<std::string> list_for(int question, const std::string& value, int answer, const reflector& ask) {
  pb::UnknownFieldSet fields;
  fields.AddLengthDelimited(question, value);
  std::string request;
  fields.SerializeToString(&request);
  const std::vector<std::string> found = values_of(answer, ask(request));
  return found.empty() ? found : values_of(1, found.front());
}

std::vector<pb::FileDescriptorProto> files_for(int question, const std::string& value, const reflector& ask) {
  std::vector<pb::FileDescriptorProto> files;
  for (const std::string& bytes : list_for(question, value, file_descriptor_response, ask)) {
    if (!files.emplace_back().ParseFromString(bytes)) fail("the server's reflection sent a malformed file");
  }
  return files;
}

}  // namespace

std::vector<pb::FileDescriptorProto> files_with_symbol(const std::string& symbol, const reflector& ask) {
  return files_for(file_containing_symbol, symbol, ask);
}

std::vector<pb::FileDescriptorProto> files_named(const std::string& name, const reflector& ask) {
  return files_for(file_by_filename, name, ask);
}

std::vector<std::string> listed_services(const reflector& ask) {
  std::vector<std::string> names;
  for (const std::string& service : list_for(list_services, "*", list_services_response, ask)) {
    for (std::string& name : values_of(1, service)) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace cowrk::protobuf
