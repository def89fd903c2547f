#include "modules/protobuf/reflection.hpp"

#include <fmt/ranges.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>

#include "core/errors.hpp"
#include "modules/protobuf/linked_types.hpp"

namespace cowrk::protobuf {
namespace {

// Field numbers of ServerReflectionRequest and ServerReflectionResponse. They are all that is needed of
// those.
constexpr int file_by_filename = 3;
constexpr int file_containing_symbol = 4;
constexpr int list_services = 7;
constexpr int file_descriptor_response = 4;
constexpr int list_services_response = 6;

constexpr std::size_t most_questions = 10'000;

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

/// Each answer is a message whose first field is a list. It is empty if the server does not know.
std::vector<std::string> list_for(int question, const std::string& value, int answer,
                                  const wire::grpc_reflector& ask) {
  pb::UnknownFieldSet fields;
  fields.AddLengthDelimited(question, value);
  const std::vector<std::string> found = values_of(answer, ask(bytes_of(fields)));
  return found.empty() ? found : values_of(1, found.front());
}

std::vector<std::string> listed_services(const wire::grpc_reflector& ask) {
  std::vector<std::string> names;
  for (const std::string& service : list_for(list_services, "*", list_services_response, ask)) {
    for (std::string& name : values_of(1, service)) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

void reflected_files::add_service(const std::string& service) {
  fetch(file_containing_symbol, service);
  if (index_.services.contains(service)) return;
  const std::vector<std::string> listed = listed_services(ask_);
  if (listed.empty() || std::ranges::count(listed, service) > 0)
    fail("the server's reflection does not describe {}; do so with --proto or --protoset", service);
  fail("the server has no service {}; it lists: {}", service, fmt::join(listed, ", "));
}

bool reflected_files::add_type(const std::string& full_name) {
  try {
    const linked_types all(index_.resolve('.' + full_name, "an Any", fetcher()), index_, fetcher());
    return true;
  } catch (const missing_type&) {
    return false;
  }
}

bool reflected_files::fetch_more(const std::vector<std::string>& full_names) {
  if (++questions_ > most_questions) return false;
  for (const std::string& name : full_names) {
    if (!asked_symbols_.insert(name).second) continue;
    fetch(file_containing_symbol, name);
    return true;
  }
  // Some servers find only services by their names.
  if (index_.absent_files.empty())
    return std::ranges::any_of(full_names, [&](const std::string& name) { return index_.add(spare_, name); });
  const std::string name = index_.absent_files.extract(index_.absent_files.begin()).value();
  index_.files.insert(name);
  fetch(file_by_filename, name);
  return true;
}

void reflected_files::fetch(int question, const std::string& name) {
  for (const std::string& bytes : list_for(question, name, file_descriptor_response, ask_)) {
    pb::FileDescriptorProto file;
    if (!file.ParsePartialFromString(bytes)) fail("the server's reflection sent a malformed file");
    index_.add(file);
  }
}

}  // namespace cowrk::protobuf
