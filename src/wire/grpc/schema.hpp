#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wire/grpc/field.hpp"

// What cowrk needs of Protocol Buffers. src/modules/protobuf/ implements it. Bad input throws a setup_error.
namespace cowrk::wire {

/// Sends one request of the reflection protocol, and returns the reply. It blocks.
using grpc_reflector = std::function<std::string(const std::string& request)>;

/// A question to the server's reflection that is under way. It is not `valid` if there is none. It gives
/// whether the server has answered.
using type_lookup = std::shared_future<bool>;

/// One method of a gRPC service. Any thread may use it.
class grpc_method {
 public:
  virtual ~grpc_method() = default;

  /// A request message, from its JSON.
  [[nodiscard]] virtual std::string encode(std::string_view json) const = 0;
  /// The field that a member of the JSON stands for, in the type of that full name, or with an empty one in
  /// the request itself. Nothing if the type has a JSON form of its own, as a Timestamp has.
  [[nodiscard]] virtual std::optional<grpc_field> request_field(std::string_view /*type*/,
                                                                std::string_view /*member*/) const {
    return {};
  }
  /// The JSON of a reply message, with the fields that have their default too. Nothing if it is malformed.
  [[nodiscard]] virtual std::optional<std::string> decode(std::string_view message) const = 0;

  /// Neither blocks. Each starts to look up the type of an Any, if the server has yet to be asked for it.
  /// Wait for that and call it again, until it gives no look-up; then encode or decode.
  [[nodiscard]] virtual type_lookup look_up_for_request(std::string_view /*json*/) const { return {}; }
  [[nodiscard]] virtual type_lookup look_up_for_reply(std::string_view /*message*/) const { return {}; }
  /// No reply is to wait any more for the look-ups that are under way. It warns of them.
  virtual void give_up_waiting() const {}

  /// "/package.Service/Method".
  std::string path;
  bool takes_stream = false;
  bool gives_stream = false;
  /// Whether a request can hold an Any, and a reply.
  bool takes_any = false;
  bool gives_any = false;
};

/// A method as the module gives it. It looks nothing up by itself, and its JSON may have needless escapes.
class described_method : public grpc_method {
 public:
  /// Each type has its full name.
  [[nodiscard]] virtual bool knows(const std::string& type) const = 0;
  [[nodiscard]] virtual std::vector<std::string> unknown_types_in(std::string_view reply) const = 0;
  /// For one thread at a time. The others may go on encoding and decoding meanwhile.
  virtual void learn(const std::string& type, const grpc_reflector& ask) = 0;
};

class grpc_schema {
 public:
  /// The text of the file that an import names, if there is one.
  using file_reader = std::function<std::optional<std::string>(const std::string& name)>;

  virtual ~grpc_schema() = default;

  virtual void add_source(const std::string& name, file_reader read) = 0;
  /// A FileDescriptorSet, as protoc --descriptor_set_out writes it.
  virtual void add_descriptor_set(std::string_view bytes) = 0;

  [[nodiscard]] virtual bool has_services() const = 0;
  [[nodiscard]] virtual std::unique_ptr<described_method> find(const std::string& service,
                                                               const std::string& method) const = 0;
  /// As `find`, but the server describes the service.
  [[nodiscard]] virtual std::unique_ptr<described_method> reflect(const std::string& service,
                                                                  const std::string& method,
                                                                  const grpc_reflector& ask) const = 0;
};

/// The full name of the type that an Any's URL stands for.
inline std::string_view type_name_in(std::string_view url) { return url.substr(url.rfind('/') + 1); }

}  // namespace cowrk::wire

/// The module's one entry point. The caller owns the schema.
extern "C" cowrk::wire::grpc_schema* cowrk_make_grpc_schema();
