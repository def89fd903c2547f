#include "modules/protobuf/depth_limits.hpp"

#include <fmt/format.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <array>
#include <set>

namespace cowrk::protobuf {
namespace {

namespace io = google::protobuf::io;

constexpr unsigned deepest = 100;
constexpr std::size_t most_types = 5000;

/// The parser will meet the same mistakes, and name them.
struct no_complaints final : io::ErrorCollector {
  void AddError(int /*line*/, io::ColumnNumber /*column*/, const std::string& /*message*/) override {}
};

}  // namespace

std::string nesting_problem(const std::string& name, const std::string& text) {
  io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  no_complaints quiet;
  io::Tokenizer words(&input, &quiet);
  // Each kind is counted apart, since the parser skips a bracket that closes nothing.
  std::array<unsigned, 3> open{};
  while (words.Next()) {
    if (words.current().type != io::Tokenizer::TYPE_SYMBOL) continue;
    const std::size_t bracket = std::string_view("{<[}>]").find(words.current().text.front());
    if (bracket == std::string_view::npos) continue;
    unsigned& depth = open.at(bracket % open.size());
    if (bracket >= open.size()) depth -= std::min(depth, 1U);
    if (bracket < open.size() && ++depth > deepest)
      return fmt::format("{}:{}: this is nested more than {} levels deep", name, words.current().line + 1,
                         deepest);
  }
  return {};
}

std::string size_problem(const google::protobuf::MethodDescriptor& method) {
  std::vector<const google::protobuf::Descriptor*> types{method.input_type(), method.output_type()};
  std::set seen(types.begin(), types.end());
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (seen.size() > most_types)
      return fmt::format("{} uses more than {} types of messages", method.full_name(), most_types);
    for (int field = 0; field < types[i]->field_count(); ++field) {
      const google::protobuf::Descriptor* type = types[i]->field(field)->message_type();
      if (type != nullptr && seen.insert(type).second) types.push_back(type);
    }
  }
  return {};
}

bool shallow_imports::FindFileByName(const std::string& name, file_proto* into) {
  const unsigned depth = depths_[name];
  if (depth > deepest) {
    if (problem_.empty())
      problem_ = fmt::format("{}: the imports are nested more than {} levels deep", name, deepest);
    return false;
  }
  if (!files_.FindFileByName(name, into)) return false;
  for (const std::string& import : into->dependency()) depths_[import] = depth + 1;
  return true;
}

}  // namespace cowrk::protobuf
