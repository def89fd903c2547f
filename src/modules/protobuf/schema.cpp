// Protocol Buffers at run time. It is a module of its own, because loading the library costs 2 MB.

#include <cowrk/result.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/compiler/importer.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <deque>
#include <set>

#include "core/errors.hpp"
#include "modules/protobuf/depth_limits.hpp"
#include "modules/protobuf/reflection.hpp"
#include "wire/grpc/schema.hpp"

namespace cowrk::protobuf {
namespace {

namespace pb = google::protobuf;

constexpr std::size_t most_reflected_files = 10'000;

/// Keeps the first complaint of the parser, or of the pool.
class first_problem final : public pb::compiler::MultiFileErrorCollector {
 public:
  std::string text;

 private:
  void AddError(const std::string& file, int line, int /*column*/, const std::string& message) override {
    if (text.empty())
      text = line >= 0 ? fmt::format("{}:{}: {}", file, line + 1, message) : file + ": " + message;
  }
};

class source_files final : public pb::compiler::SourceTree {
 public:
  wire::grpc_schema::file_reader read = [](const std::string& /*name*/) { return std::nullopt; };

 private:
  pb::io::ZeroCopyInputStream* Open(const std::string& name) override {
    std::optional<std::string> text = read(name);
    if (!text) return nullptr;
    if (const std::string problem = nesting_problem(name, *text); !problem.empty())
      throw setup_error(problem);
    const std::string& kept = texts_.emplace_back(std::move(*text));
    return new pb::io::ArrayInputStream(kept.data(), static_cast<int>(kept.size()));
  }
  std::string GetLastErrorMessage() override { return "it was not found; give its root with --import-path"; }

  std::deque<std::string> texts_;
};

/// Files that may import each other. Google's well-known types need not be among them.
struct file_set {
  file_set() { parsed.RecordErrorsTo(&problem); }

  const pb::FileDescriptor& load(const std::string& name) {
    const pb::FileDescriptor* file = pool.FindFileByName(name);
    if (file == nullptr) throw setup_error(problem.text);
    roots.push_back(file);
    return *file;
  }

  /// Returns false if it was there already.
  bool add(const pb::FileDescriptorProto& file) {
    return names.insert(file.name()).second && built.Add(file);
  }

  first_problem problem;
  source_files sources;
  pb::SimpleDescriptorDatabase built;
  pb::DescriptorPoolDatabase well_known{*pb::DescriptorPool::generated_pool()};
  pb::MergedDescriptorDatabase fallback{&built, &well_known};
  pb::compiler::SourceTreeDescriptorDatabase parsed{&sources, &fallback};
  shallow_imports limited{parsed, problem.text};
  pb::DescriptorPool pool{&limited, parsed.GetValidationErrorCollector()};
  std::set<std::string> names;
  std::vector<const pb::FileDescriptor*> roots;
};

class dynamic_method final : public wire::grpc_method {
 public:
  dynamic_method(std::shared_ptr<file_set> files, const pb::MethodDescriptor& method)
      : files_(std::move(files)),
        resolver_(pb::util::NewTypeResolverForDescriptorPool(url_prefix, &files_->pool)),
        input_(*method.input_type()),
        output_(*factory_.GetPrototype(method.output_type())) {
    path = fmt::format("/{}/{}", method.service()->full_name(), method.name());
    takes_stream = method.client_streaming();
    gives_stream = method.server_streaming();
  }

  [[nodiscard]] std::string encode(std::string_view json) const override {
    std::string bytes;
    const auto status =
        pb::util::JsonToBinaryString(resolver_.get(), url_of(input_), {json.data(), json.size()}, &bytes);
    if (status.ok()) return bytes;
    std::vector<std::string> fields;
    fields.reserve(static_cast<std::size_t>(input_.field_count()));
    for (int i = 0; i < input_.field_count(); ++i) fields.emplace_back(input_.field(i)->name());
    // Further lines quote the JSON, which may hold a secret.
    const std::string reason(status.message());
    fail("it is no {} ({}); that has the fields: {}", input_.full_name(), reason.substr(0, reason.find('\n')),
         fmt::join(fields, ", "));
  }

  [[nodiscard]] std::optional<std::string> decode(std::string_view message) const override {
    const std::string bytes(message);
    // The printer alone takes some malformed messages.
    if (!std::unique_ptr<pb::Message>(output_.New())->ParseFromString(bytes)) return std::nullopt;
    pb::util::JsonPrintOptions options;
    options.always_print_primitive_fields = true;
    std::string json;
    const auto status = pb::util::BinaryToJsonString(resolver_.get(), url_of(*output_.GetDescriptor()), bytes,
                                                     &json, options);
    return status.ok() ? std::optional(std::move(json)) : std::nullopt;
  }

 private:
  static constexpr const char* url_prefix = "type.googleapis.com";
  static std::string url_of(const pb::Descriptor& type) {
    return fmt::format("{}/{}", url_prefix, type.full_name());
  }

  std::shared_ptr<file_set> files_;
  std::unique_ptr<pb::util::TypeResolver> resolver_;
  pb::DynamicMessageFactory factory_;
  const pb::Descriptor& input_;
  const pb::Message& output_;
};

class dynamic_schema final : public wire::grpc_schema {
  void add_source(const std::string& name, file_reader read) override {
    file_set& files = new_set();
    files.sources.read = std::move(read);
    files.load(name);
  }

  void add_descriptor_set(std::string_view bytes) override {
    pb::FileDescriptorSet set;
    if (!set.ParseFromString(std::string(bytes)) || set.file().empty())
      fail("it is no descriptor set; write one with protoc --include_imports --descriptor_set_out=FILE");
    file_set& files = new_set();
    for (const pb::FileDescriptorProto& file : set.file()) files.add(file);
    for (const pb::FileDescriptorProto& file : set.file()) {
      for (const std::string& import : file.dependency()) {
        if (files.pool.FindFileByName(import) == nullptr && !files.names.contains(import))
          fail("it lacks {}; write it with protoc --include_imports", import);
      }
      files.load(file.name());
    }
  }

  void add_by_reflection(const std::string& service, const reflector& ask) override {
    file_set& files = new_set();
    std::vector<std::string> imports;
    const auto add = [&](const std::vector<pb::FileDescriptorProto>& given) {
      for (const pb::FileDescriptorProto& file : given) {
        if (files.add(file))
          imports.insert(imports.end(), file.dependency().begin(), file.dependency().end());
      }
    };
    const std::vector<pb::FileDescriptorProto> first = files_with_symbol(service, ask);
    if (first.empty())
      fail("the server has no service {}; it lists: {}", service, fmt::join(listed_services(ask), ", "));
    add(first);
    for (std::size_t i = 0; i < imports.size() && files.names.size() < most_reflected_files; ++i) {
      if (!files.names.contains(imports[i])) add(files_named(imports[i], ask));
    }
    for (const pb::FileDescriptorProto& file : first) files.load(file.name());
  }

  [[nodiscard]] std::shared_ptr<const wire::grpc_method> find(const std::string& service,
                                                              const std::string& method) const override {
    std::vector<std::string> known;
    for (const std::shared_ptr<file_set>& files : sets_) {
      if (const pb::ServiceDescriptor* found = files->pool.FindServiceByName(service)) {
        if (const pb::MethodDescriptor* wanted = found->FindMethodByName(method)) {
          if (const std::string problem = size_problem(*wanted); !problem.empty()) throw setup_error(problem);
          return std::make_shared<dynamic_method>(files, *wanted);
        }
        known.clear();
        for (int i = 0; i < found->method_count(); ++i) known.emplace_back(found->method(i)->name());
        fail("{} has no method {}; it has: {}", service, method, fmt::join(known, ", "));
      }
      for (const pb::FileDescriptor* file : files->roots) {
        for (int i = 0; i < file->service_count(); ++i) known.emplace_back(file->service(i)->full_name());
      }
    }
    if (known.empty()) fail("the schema has no service at all");
    fail("the schema has no service {}; it has: {}", service, fmt::join(known, ", "));
  }

  file_set& new_set() { return *sets_.emplace_back(std::make_shared<file_set>()); }

  std::vector<std::shared_ptr<file_set>> sets_;
};

}  // namespace
}  // namespace cowrk::protobuf

cowrk::wire::grpc_schema* cowrk_make_grpc_schema() {
  // It would write a line for each malformed reply.
  static const google::protobuf::LogSilencer silence;
  return new cowrk::protobuf::dynamic_schema;
}
