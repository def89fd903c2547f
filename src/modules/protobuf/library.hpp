#pragma once

#include <google/protobuf/compiler/importer.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/empty.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/json_util.h>

#include <string>
#include <string_view>

#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include <absl/log/globals.h>
#endif

// All that differs between the releases of Protocol Buffers.
namespace cowrk::protobuf {

namespace pb = google::protobuf;

inline constexpr bool library_reads_editions = GOOGLE_PROTOBUF_VERSION >= 5026000;
inline constexpr bool library_takes_list_in_any = GOOGLE_PROTOBUF_VERSION >= 4022000;

template <class Result, class Class, class First, class... Rest>
First first_parameter_of(Result (Class::*)(First, Rest...));

/// Each of these was a reference to a string, and has become a view in a release of its own.
using database_text = decltype(first_parameter_of(&pb::DescriptorDatabase::FindFileByName));
using source_tree_text = decltype(first_parameter_of(&pb::compiler::SourceTree::Open));

/// Hears the complaints of the tokenizer, the parser and the pool.
class error_collector : public pb::io::ErrorCollector, public pb::compiler::MultiFileErrorCollector {
  /// `line` counts from zero, and is negative if it is not known.
  virtual void on_error(const std::string& /*file*/, int /*line*/, const std::string& /*message*/) {}

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int /*line*/, pb::io::ColumnNumber /*column*/, absl::string_view /*message*/) final {}
  void RecordError(absl::string_view file, int line, int /*column*/, absl::string_view message) final {
    on_error(std::string(file), line, std::string(message));
  }
#else
  void AddError(int /*line*/, pb::io::ColumnNumber /*column*/, const std::string& /*message*/) final {}
  void AddError(const std::string& file, int line, int /*column*/, const std::string& message) final {
    on_error(file, line, message);
  }
#endif
};

/// In 3.12 only a message can write them.
inline std::string bytes_of(const pb::UnknownFieldSet& fields) {
  pb::Empty holder;
  pb::Empty::GetReflection()->MutableUnknownFields(&holder)->MergeFrom(fields);
  return holder.SerializeAsString();
}

inline auto print_options(bool with_defaults) {
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  pb::json::PrintOptions options;
  options.always_print_fields_with_no_presence = with_defaults;
#else
  pb::util::JsonPrintOptions options;
  options.always_print_primitive_fields = with_defaults;
#endif
  return options;
}

/// Keeps the library from writing to standard error, for as long as it lives.
#if GOOGLE_PROTOBUF_VERSION >= 4022000
struct log_silencer {
  log_silencer() { absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal); }
};
#else
using log_silencer = pb::LogSilencer;
#endif

}  // namespace cowrk::protobuf
