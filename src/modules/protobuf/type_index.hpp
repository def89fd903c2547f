#pragma once

#include <cowrk/result.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "modules/protobuf/features.hpp"
#include "modules/protobuf/library.hpp"

namespace cowrk::protobuf {

struct type_definition {
  std::string full_name;
  /// Those within it.
  features scope;
  /// Without the types that are nested in it. It is empty for an enum.
  pb::DescriptorProto message;
  std::optional<pb::EnumDescriptorProto> enumeration;
};

/// Its message says who needs which type, and not yet what to do about it.
struct missing_type : setup_error {
  using setup_error::setup_error;
};

/// Types and services by their full names. Unlike the library's pool, it takes a file whatever that imports,
/// and whatever options it has. So a file is missed only if it holds a type that is used. The first of a name
/// stays.
class type_index {
 public:
  /// Tries to add a type that has one of these names. Gives false if nothing is left to try.
  using fetcher = std::function<bool(const std::vector<std::string>& full_names)>;

  /// The well-known types that have a JSON form of their own. The library relies on their true fields.
  static const type_index& special_types();
  static const type_index& other_well_known_types();

  void add(const pb::FileDescriptorProto& file);
  void add(const type_index& other);
  /// Just one of its types. Gives false if it lacks that.
  bool add(const type_index& other, const std::string& full_name);

  /// Null if there is none.
  [[nodiscard]] const type_definition* find(std::string_view full_name) const;
  /// The type that `user`, the full name of a field or a method, calls `name`. Throws a missing_type.
  [[nodiscard]] const type_definition& resolve(const std::string& name, const std::string& user,
                                               const fetcher& fetch) const;

  std::map<std::string, pb::ServiceDescriptorProto> services;
  /// The names of the files that were added or asked for, and of the others that those import.
  std::set<std::string> files;
  std::set<std::string> absent_files;

 private:
  void add(const std::string& prefix, const features& scope, const pb::DescriptorProto& message);
  void add(const std::string& prefix, const features& scope, const pb::EnumDescriptorProto& enumeration);

  std::map<std::string, std::shared_ptr<const type_definition>, std::less<>> types_;
};

}  // namespace cowrk::protobuf
