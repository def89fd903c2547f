#pragma once

#include <google/protobuf/descriptor_database.h>

#include <map>
#include <string>

// The library follows brackets, imports and the types of fields by recursion, and has no limit on them.
namespace cowrk::protobuf {

/// Why the text of that .proto file must not be parsed; empty if it may.
std::string nesting_problem(const std::string& name, const std::string& text);

/// Why the types that the method uses must not be built; empty if they may.
std::string size_problem(const google::protobuf::MethodDescriptor& method);

/// Passes on the files of another database, but for one at the end of too long a chain of imports.
class shallow_imports final : public google::protobuf::DescriptorDatabase {
 public:
  /// It writes why into `problem`, if that is empty.
  shallow_imports(DescriptorDatabase& files, std::string& problem) : files_(files), problem_(problem) {}

 private:
  using file_proto = google::protobuf::FileDescriptorProto;

  bool FindFileByName(const std::string& name, file_proto* into) override;
  bool FindFileContainingSymbol(const std::string& symbol, file_proto* into) override {
    return files_.FindFileContainingSymbol(symbol, into);
  }
  bool FindFileContainingExtension(const std::string& type, int number, file_proto* into) override {
    return files_.FindFileContainingExtension(type, number, into);
  }

  DescriptorDatabase& files_;
  std::string& problem_;
  /// By the latest file that imported each, since the library goes depth first.
  std::map<std::string, unsigned> depths_;
};

}  // namespace cowrk::protobuf
