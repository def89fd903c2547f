#include "modules/protobuf/depth_limits.hpp"

#include <fmt/format.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace cowrk::protobuf {
namespace {

namespace io = google::protobuf::io;

constexpr unsigned deepest = 100;

/// The parser will meet the same mistakes, and name them.
struct no_complaints final : io::ErrorCollector {
  void AddError(int /*line*/, io::ColumnNumber /*column*/, const std::string& /*message*/) override {}
};

}  // namespace

std::string nesting_problem(const std::string& name, const std::string& text) {
  io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  no_complaints quiet;
  io::Tokenizer words(&input, &quiet);
  for (unsigned depth = 0; words.Next();) {
    if (words.current().type != io::Tokenizer::TYPE_SYMBOL) continue;
    const char sign = words.current().text.front();
    if ((sign == '}' || sign == '>' || sign == ']') && depth > 0) --depth;
    if ((sign == '{' || sign == '<' || sign == '[') && ++depth > deepest)
      return fmt::format("{}:{}: this is nested more than {} levels deep", name, words.current().line + 1,
                         deepest);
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
