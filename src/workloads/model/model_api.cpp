#include "workloads/model/model_api.hpp"

#include <array>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::model {
namespace {

constexpr std::array apis{
    model_api{"/chat/completions", "/models", "messages", true, "max_tokens", "", true},
    model_api{"/completions", "/models", "prompt", false, "max_tokens", "", true},
    model_api{"/responses", "/models", "input", true, "max_output_tokens", "", false, 16},
    model_api{"/messages", "/models", "messages", true, "max_tokens", "", false},
    model_api{"/api/chat", "/api/tags", "messages", true, "num_predict", "options", false},
    model_api{"/api/generate", "/api/tags", "prompt", false, "num_predict", "options", false},
};

std::string_view path_of(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  return path.substr(0, path.find_last_not_of('/') + 1);
}

}  // namespace

const model_api& api_at(std::string_view target) {
  std::vector<std::string> endings;
  for (const model_api& api : apis) {
    if (path_of(target).ends_with(api.path)) return api;
    endings.emplace_back(api.path);
  }
  fail(
      "the URL's path names no API that cowrk can write a body for, such as /v1/chat/completions; it must "
      "end in one of {}",
      join(endings, ", "));
}

std::string models_target(std::string_view target) {
  const model_api& api = api_at(target);
  const std::string_view path = path_of(target);
  return fmt::format("{}{}{}", path.substr(0, path.size() - api.path.size()), api.models_path,
                     target.substr(std::min(target.find('?'), target.size())));
}

}  // namespace cowrk::model
