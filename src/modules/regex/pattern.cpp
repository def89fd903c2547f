#include "workloads/flow/pattern.hpp"

#include <re2/re2.h>

#include <array>
#include <memory>

namespace {

class re2_pattern final : public cowrk::flows::pattern {
 public:
  explicit re2_pattern(std::string_view expression) : compiled(std::string(expression), RE2::Quiet) {}

  [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const override {
    std::array<re2::StringPiece, 2> groups;
    const int count = compiled.NumberOfCapturingGroups() > 0 ? 2 : 1;
    if (!compiled.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, groups.data(), count))
      return std::nullopt;
    const re2::StringPiece found = groups.at(count - 1);
    return std::string_view(found.data(), found.size());
  }

  RE2 compiled;
};

}  // namespace

extern "C" cowrk::flows::compile_pattern_function cowrk_compile_pattern;

cowrk::flows::pattern* cowrk_compile_pattern(std::string_view expression, std::string& problem) {
  auto made = std::make_unique<re2_pattern>(expression);
  problem = made->compiled.error();
  return made->compiled.ok() ? made.release() : nullptr;
}
