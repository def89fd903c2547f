#include "modules/protobuf/depth_limits.hpp"

#include <fmt/format.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <array>

#include "modules/protobuf/library.hpp"

namespace cowrk::protobuf {

std::string nesting_problem(const std::string& name, const std::string& text) {
  pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  // The parser will meet the same mistakes, and name them.
  error_collector quiet;
  pb::io::Tokenizer words(&input, &quiet);
  // Each kind is counted apart, since the parser skips a bracket that closes nothing.
  std::array<unsigned, 3> open{};
  while (words.Next()) {
    if (words.current().type != pb::io::Tokenizer::TYPE_SYMBOL) continue;
    const std::size_t bracket = std::string_view("{<[}>]").find(words.current().text.front());
    if (bracket == std::string_view::npos) continue;
    unsigned& depth = open.at(bracket % open.size());
    if (bracket >= open.size()) depth -= std::min(depth, 1U);
    if (bracket < open.size() && ++depth > deepest_nesting)
      return fmt::format("{}:{}: this is nested more than {} levels deep", name, words.current().line + 1,
                         deepest_nesting);
  }
  return {};
}

}  // namespace cowrk::protobuf
