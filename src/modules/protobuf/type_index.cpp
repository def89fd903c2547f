#include "modules/protobuf/type_index.hpp"

#include <fmt/format.h>

namespace cowrk::protobuf {
namespace {

/// A name without a leading dot is looked for in each scope around its user, from the inside out.
std::vector<std::string> full_names_of(const std::string& name, std::string_view user) {
  if (name.starts_with('.')) return {name.substr(1)};
  std::vector<std::string> names;
  for (std::size_t dot = 0; (dot = user.rfind('.')) != std::string_view::npos; user = user.substr(0, dot))
    names.push_back(std::string(user.substr(0, dot + 1)) + name);
  names.push_back(name);
  return names;
}

/// It is never destroyed, since a look-up may still run when the program ends.
const type_index& built_in(std::initializer_list<std::string_view> names) {
  auto* const index = new type_index;
  for (const std::string_view name : names) {
    const pb::FileDescriptor* file =
        pb::DescriptorPool::generated_pool()->FindFileByName(fmt::format("google/protobuf/{}.proto", name));
    pb::FileDescriptorProto described;
    if (file != nullptr) file->CopyTo(&described);
    index->add(described);
  }
  return *index;
}

}  // namespace

const type_index& type_index::special_types() {
  static const type_index& types =
      built_in({"any", "duration", "field_mask", "struct", "timestamp", "wrappers"});
  return types;
}

const type_index& type_index::other_well_known_types() {
  static const type_index& types = built_in({"api", "descriptor", "empty", "source_context", "type"});
  return types;
}

void type_index::add(const pb::FileDescriptorProto& file) {
  files.insert(file.name());
  absent_files.erase(file.name());
  for (const std::string& import : file.dependency()) {
    if (!files.contains(import)) absent_files.insert(import);
  }
  const std::string prefix = file.package().empty() ? "" : file.package() + '.';
  const features scope(file);
  for (const pb::DescriptorProto& message : file.message_type()) add(prefix, scope, message);
  for (const pb::EnumDescriptorProto& enumeration : file.enum_type()) add(prefix, scope, enumeration);
  for (const pb::ServiceDescriptorProto& service : file.service())
    services.emplace(prefix + service.name(), service);
}

void type_index::add(const type_index& other) { types_.insert(other.types_.begin(), other.types_.end()); }

bool type_index::add(const type_index& other, const std::string& full_name) {
  const auto found = other.types_.find(full_name);
  if (found != other.types_.end()) types_.insert(*found);
  return found != other.types_.end();
}

void type_index::add(const std::string& prefix, const features& scope, const pb::DescriptorProto& message) {
  const auto type =
      std::make_shared<type_definition>(type_definition{prefix + message.name(), scope.within(message)});
  *type->message.mutable_field() = message.field();
  *type->message.mutable_oneof_decl() = message.oneof_decl();
  type->message.mutable_options()->set_map_entry(message.options().map_entry());
  types_.emplace(type->full_name, type);
  const std::string inside = type->full_name + '.';
  for (const pb::DescriptorProto& nested : message.nested_type()) add(inside, type->scope, nested);
  for (const pb::EnumDescriptorProto& nested : message.enum_type()) add(inside, type->scope, nested);
}

void type_index::add(const std::string& prefix, const features& scope,
                     const pb::EnumDescriptorProto& enumeration) {
  const std::string name = prefix + enumeration.name();
  types_.emplace(name, std::make_shared<type_definition>(type_definition{name, scope, {}, enumeration}));
}

const type_definition* type_index::find(std::string_view full_name) const {
  const auto found = types_.find(full_name);
  return found != types_.end() ? found->second.get() : nullptr;
}

const type_definition& type_index::resolve(const std::string& name, const std::string& user,
                                           const fetcher& fetch) const {
  const std::vector<std::string> names = full_names_of(name, user);
  while (true) {
    for (const std::string& full_name : names) {
      if (const type_definition* type = find(full_name)) return *type;
    }
    if (!fetch || !fetch(names)) throw missing_type(fmt::format("{} needs the type {}", user, names.back()));
  }
}

}  // namespace cowrk::protobuf
