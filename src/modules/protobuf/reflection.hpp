#pragma once

#include "modules/protobuf/type_index.hpp"
#include "wire/grpc/schema.hpp"

namespace cowrk::protobuf {

/// Fills an index from a server's reflection. It asks only for what is needed, since many servers cannot give
/// the files that hold nothing but options.
class reflected_files {
 public:
  /// A type is taken from `spare` only once the server has turned out to lack it.
  reflected_files(type_index& index, const type_index& spare, const wire::grpc_reflector& ask)
      : index_(index), spare_(spare), ask_(ask) {}

  /// Throws a setup_error if the server does not describe it.
  void add_service(const std::string& service);
  /// With all that it uses. Gives false if the server lacks any of that.
  bool add_type(const std::string& full_name);
  /// It is valid for as long as this object is.
  type_index::fetcher fetcher() {
    return [this](const std::vector<std::string>& full_names) { return fetch_more(full_names); };
  }

 private:
  bool fetch_more(const std::vector<std::string>& full_names);
  void fetch(int question, const std::string& name);

  type_index& index_;
  const type_index& spare_;
  const wire::grpc_reflector& ask_;
  std::set<std::string> asked_symbols_;
  std::size_t questions_ = 0;
};

}  // namespace cowrk::protobuf
