// Protocol Buffers at run time. It is a module of its own, because loading the library costs 2 MB.

#include "wire/grpc/schema.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>

#include "core/errors.hpp"
#include "modules/protobuf/field_lookup.hpp"
#include "modules/protobuf/json_mapping.hpp"
#include "modules/protobuf/proto_files.hpp"
#include "modules/protobuf/reflection.hpp"
#include "modules/protobuf/rewriter.hpp"

namespace cowrk::protobuf {
namespace {

const pb::MethodDescriptorProto& method_of(const type_index& index, const std::string& service,
                                           const std::string& name) {
  std::vector<std::string_view> known;
  for (const pb::MethodDescriptorProto& method : index.services.at(service).method()) {
    if (method.name() == name) return method;
    known.emplace_back(method.name());
  }
  fail("{} has no method {}; it has: {}", service, name, fmt::join(known, ", "));
}

class dynamic_method final : public wire::described_method {
 public:
  /// `fetch` may add to `index`. `spare` has the types to use if the server lacks them.
  dynamic_method(const std::string& service, const pb::MethodDescriptorProto& method, const type_index& index,
                 const type_index::fetcher& fetch, type_index spare = {})
      : spare_(std::move(spare)),
        input_(index.resolve(method.input_type(), service + '.' + method.name(), fetch), index, fetch),
        output_(index.resolve(method.output_type(), service + '.' + method.name(), fetch), index, fetch) {
    path = fmt::format("/{}/{}", service, method.name());
    takes_stream = method.client_streaming();
    gives_stream = method.server_streaming();
    takes_any = input_.message(any_type_name) != nullptr;
    gives_any = output_.message(any_type_name) != nullptr;
    others_ = std::make_shared<any_types>(index, nullptr);
  }

 private:
  [[nodiscard]] std::string encode(std::string_view json) const override {
    return from_json(json, input_, takes_any ? others().get() : nullptr);
  }

  [[nodiscard]] std::optional<wire::grpc_field> request_field(std::string_view type,
                                                              std::string_view member) const override {
    return find_field(input_, type, member);
  }

  [[nodiscard]] std::optional<std::string> decode(std::string_view message) const override {
    return to_json(message, output_, gives_any ? others().get() : nullptr);
  }

  [[nodiscard]] bool knows(const std::string& type) const override { return others()->find(type) != nullptr; }

  [[nodiscard]] std::vector<std::string> unknown_types_in(std::string_view reply) const override {
    const std::shared_ptr<const any_types> known = others();
    rewriter reader(rewriter::toward::json, known.get());
    if (!reader.rewrite(reply, output_)) return {};
    std::vector<std::string> names;
    for (rewriter::content_of_any& held : reader.contents) {
      if (held.types == nullptr) names.push_back(std::move(held.type_name));
    }
    return names;
  }

  void learn(const std::string& type, const wire::grpc_reflector& ask) override {
    const std::shared_ptr<const any_types> earlier = others();
    type_index index = earlier->index();
    reflected_files(index, spare_, ask).add_type(type);
    auto later = std::make_shared<const any_types>(std::move(index), earlier.get());
    const std::lock_guard lock(guard_);
    others_ = std::move(later);
  }

  [[nodiscard]] std::shared_ptr<const any_types> others() const {
    const std::lock_guard lock(guard_);
    return others_;
  }

  type_index spare_;
  linked_types input_;
  linked_types output_;
  mutable std::mutex guard_;
  std::shared_ptr<const any_types> others_;
};

class dynamic_schema final : public wire::grpc_schema {
  void add_source(const std::string& name, file_reader read) override {
    type_index& source = sources_.emplace_back();
    for (const pb::FileDescriptorProto& file : compile_proto(name, std::move(read))) source.add(file);
  }

  void add_descriptor_set(std::string_view bytes) override {
    pb::FileDescriptorSet set;
    if (!set.ParseFromString(std::string(bytes)) || set.file().empty())
      fail("it is no descriptor set; write one with protoc --include_imports --descriptor_set_out=FILE");
    type_index& source = sources_.emplace_back();
    for (const pb::FileDescriptorProto& file : set.file()) source.add(file);
  }

  [[nodiscard]] bool has_services() const override {
    return std::ranges::any_of(sources_, [](const type_index& source) { return !source.services.empty(); });
  }

  [[nodiscard]] std::unique_ptr<wire::described_method> find(const std::string& service,
                                                             const std::string& method) const override {
    std::set<std::string_view> known;
    for (const type_index& source : sources_) {
      for (const auto& [name, described] : source.services) known.insert(name);
      if (!source.services.contains(service)) continue;
      type_index index = type_index::special_types();
      index.add(source);
      index.add(all_types());
      index.add(type_index::other_well_known_types());
      try {
        return std::make_unique<dynamic_method>(service, method_of(source, service, method), index, nullptr);
      } catch (const missing_type& missing) {
        fail("{}, which no file has; write a descriptor set with protoc --include_imports", missing.what());
      }
    }
    fail("the schema has no service {}; it has: {}", service, fmt::join(known, ", "));
  }

  [[nodiscard]] std::unique_ptr<wire::described_method> reflect(
      const std::string& service, const std::string& method, const wire::grpc_reflector& ask) const override {
    type_index index = type_index::special_types();
    const type_index spare = all_types();
    reflected_files server(index, spare, ask);
    server.add_service(service);
    index.add(type_index::other_well_known_types());
    try {
      return std::make_unique<dynamic_method>(service, method_of(index, service, method), index,
                                              server.fetcher(), spare);
    } catch (const missing_type& missing) {
      fail("{}, which the server's reflection does not describe; do so with --proto or --protoset",
           missing.what());
    }
  }

  [[nodiscard]] type_index all_types() const {
    type_index index;
    for (const type_index& source : sources_) index.add(source);
    return index;
  }

  std::vector<type_index> sources_;
};

}  // namespace
}  // namespace cowrk::protobuf

cowrk::wire::grpc_schema* cowrk_make_grpc_schema() {
  // It would write a line for each malformed reply.
  [[maybe_unused]] static const cowrk::protobuf::log_silencer silence;
  return new cowrk::protobuf::dynamic_schema;
}
