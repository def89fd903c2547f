#include "modules/protobuf/proto_files.hpp"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "core/errors.hpp"
#include "modules/protobuf/depth_limits.hpp"
#include "modules/protobuf/library.hpp"

namespace cowrk::protobuf {
namespace {

constexpr std::string_view not_found = "it was not found; give its root with --import-path";
constexpr std::string_view use_protoset =
    "give --protoset the file that protoc --include_imports --descriptor_set_out=FILE writes";

/// Keeps the first complaint of the parser, or of the pool.
class first_problem final : public error_collector {
 public:
  std::string text;

 private:
  void on_error(const std::string& file, int line, const std::string& message) override {
    if (!text.empty()) return;
    text = line >= 0 ? fmt::format("{}:{}: {}", file, line + 1, message) : file + ": " + message;
    if (message != not_found)
      text +=
          fmt::format("{} If a newer protoc can read it, {}", text.ends_with('.') ? "" : ".", use_protoset);
  }
};

bool names_edition(const std::string& text) {
  pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  error_collector quiet;
  pb::io::Tokenizer words(&input, &quiet);
  return words.Next() && words.current().text == "edition";
}

class source_files final : public pb::compiler::SourceTree {
 public:
  explicit source_files(wire::grpc_schema::file_reader read) : read_(std::move(read)) {}

 private:
  pb::io::ZeroCopyInputStream* Open(source_tree_text path) override {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): later releases give a view.
    const std::string name(path);
    std::optional<std::string> text = read_(name);
    if (!text) return nullptr;
    if (const std::string problem = nesting_problem(name, *text); !problem.empty())
      throw setup_error(problem);
    if (!library_reads_editions && names_edition(*text))
      fail("{}: it uses an edition, which this cowrk's Protocol Buffers is too old to parse; {}", name,
           use_protoset);
    const std::string& kept = texts_.emplace_back(std::move(*text));
    return new pb::io::ArrayInputStream(kept.data(), static_cast<int>(kept.size()));
  }
  std::string GetLastErrorMessage() override { return std::string(not_found); }

  wire::grpc_schema::file_reader read_;
  std::deque<std::string> texts_;
};

/// Whether the library has that option built in. Features count even if it has none, since they do change
/// messages, and so must not be dropped.
bool is_built_in(const pb::UninterpretedOption& option, const pb::Descriptor& options) {
  if (std::any_of(option.name().begin(), option.name().end(),
                  [](const auto& part) { return part.is_extension(); }))
    return false;
  const std::string& name = option.name(0).name_part();
  return name == "features" || options.FindFieldByName(name) != nullptr;
}

/// Custom options change no message, nor do those that were built in later, such as debug_redact.
void drop_other_options(pb::Message& part) {
  const pb::Reflection& access = *part.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  access.ListFields(part, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      drop_other_options(*access.MutableMessage(&part, field));
      continue;
    }
    const bool is_option = field->message_type() == pb::UninterpretedOption::descriptor();
    for (int i = access.FieldSize(part, field) - 1; i >= 0; --i) {
      pb::Message& item = *access.MutableRepeatedMessage(&part, field, i);
      if (!is_option) {
        drop_other_options(item);
      } else if (!is_built_in(static_cast<const pb::UninterpretedOption&>(item), *part.GetDescriptor())) {
        access.SwapElements(&part, field, i, access.FieldSize(part, field) - 1);
        access.RemoveLast(&part, field);
      }
    }
  }
}

/// Passes on the parser's files, without the options that the library does not know.
class parsed_files final : public pb::DescriptorDatabase {
 public:
  /// It writes into `problem`, if that is empty, why it has refused too long a chain of imports.
  parsed_files(pb::DescriptorDatabase& files, std::string& problem) : files_(files), problem_(problem) {}

 private:
  bool FindFileByName(database_text path, pb::FileDescriptorProto* into) override {
    const unsigned depth = depths_[std::string(path)];
    if (depth > deepest_nesting) {
      if (problem_.empty())
        problem_ = fmt::format("{}: the imports are nested more than {} levels deep", path, deepest_nesting);
      return false;
    }
    if (!files_.FindFileByName(path, into)) return false;
    for (const std::string& import : into->dependency()) depths_[import] = depth + 1;
    drop_other_options(*into);
    return true;
  }
  bool FindFileContainingSymbol(database_text /*symbol*/, pb::FileDescriptorProto* /*into*/) override {
    return false;
  }
  bool FindFileContainingExtension(database_text /*type*/, int /*number*/,
                                   pb::FileDescriptorProto* /*into*/) override {
    return false;
  }

  pb::DescriptorDatabase& files_;
  std::string& problem_;
  /// By the latest file that imported each, since the library goes depth first.
  std::map<std::string, unsigned> depths_;
};

}  // namespace

std::vector<pb::FileDescriptorProto> compile_proto(const std::string& name,
                                                   wire::grpc_schema::file_reader read) {
  first_problem problem;
  source_files sources(std::move(read));
  pb::DescriptorPoolDatabase well_known(*pb::DescriptorPool::generated_pool());
  pb::compiler::SourceTreeDescriptorDatabase parsed(&sources, &well_known);
  parsed.RecordErrorsTo(&problem);
  parsed_files limited(parsed, problem.text);
  const pb::DescriptorPool pool(&limited, parsed.GetValidationErrorCollector());

  std::vector<const pb::FileDescriptor*> files{pool.FindFileByName(name)};
  if (files.front() == nullptr) throw setup_error(problem.text);
  std::set<const pb::FileDescriptor*> seen;
  std::vector<pb::FileDescriptorProto> described;
  for (std::size_t i = 0; i < files.size(); ++i) {
    files[i]->CopyTo(&described.emplace_back());
    for (int import = 0; import < files[i]->dependency_count(); ++import) {
      if (seen.insert(files[i]->dependency(import)).second) files.push_back(files[i]->dependency(import));
    }
  }
  return described;
}

}  // namespace cowrk::protobuf
