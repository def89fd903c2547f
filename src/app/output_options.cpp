#include "app/output_options.hpp"

#include <filesystem>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::app {
namespace {

std::filesystem::path identity_of(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

}  // namespace

void refuse_shared_paths(const metrics::named_values& files, const output_options& options) {
  std::map<std::filesystem::path, std::string_view> written;
  const auto refuse_if_written = [&](std::string_view name, const std::string& path) {
    const auto other = written.find(identity_of(path));
    if (other == written.end() || path == "/dev/null") return;
    fail("--{} and --{} both name {}; give each its own file", other->second, name, quote(path));
  };
  for (const auto& [name, path] : files) {
    refuse_if_written(name, path);
    written[identity_of(path)] = name;
  }
  for (const auto& [name, path] : options.inputs) refuse_if_written(name, path);
  for (const std::string& path : options.other_inputs) {
    const auto other = written.find(identity_of(path));
    if (other != written.end()) fail("--{} would replace {}; name another file", other->second, quote(path));
  }
}

}  // namespace cowrk::app
