#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What cowrk needs of Protocol Buffers. src/modules/protobuf/ implements it. Bad input throws a setup_error.
namespace cowrk::wire {

/// One method of a gRPC service. Any thread may use it.
class grpc_method {
 public:
  virtual ~grpc_method() = default;

  /// A request message, from its JSON.
  [[nodiscard]] virtual std::string encode(std::string_view json) const = 0;
  /// The JSON of a reply message, with the fields that have their default too. Nothing if it is malformed.
  [[nodiscard]] virtual std::optional<std::string> decode(std::string_view message) const = 0;

  /// "/package.Service/Method".
  std::string path;
  bool takes_stream = false;
  bool gives_stream = false;
};

class grpc_schema {
 public:
  /// The text of the file that an import names, if there is one.
  using file_reader = std::function<std::optional<std::string>(const std::string& name)>;
  /// Sends one request of the reflection protocol, and returns the reply.
  using reflector = std::function<std::string(const std::string& request)>;

  virtual ~grpc_schema() = default;

  virtual void add_source(const std::string& name, file_reader read) = 0;
  /// A FileDescriptorSet, as protoc --descriptor_set_out writes it.
  virtual void add_descriptor_set(std::string_view bytes) = 0;
  virtual void add_by_reflection(const std::string& service, const reflector& ask) = 0;

  [[nodiscard]] virtual std::shared_ptr<const grpc_method> find(const std::string& service,
                                                                const std::string& method) const = 0;
};

}  // namespace cowrk::wire

/// The module's one entry point. The caller owns the schema.
extern "C" cowrk::wire::grpc_schema* cowrk_make_grpc_schema();
