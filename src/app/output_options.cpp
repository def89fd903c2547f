#include "app/output_options.hpp"

#include <filesystem>

#include "core/errors.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"

namespace cowrk::app {
namespace {

std::filesystem::path identity_of(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

bool is_same_file(const std::string& a, const std::string& b) {
  return is_same_regular_file(a, b) || (a != "/dev/null" && identity_of(a) == identity_of(b));
}

}  // namespace

void refuse_shared_paths(const metrics::named_values& files, const output_options& options) {
  for (auto each = files.begin(); each != files.end(); ++each) {
    const auto& [owner, path] = *each;
    metrics::named_values others(each + 1, files.end());
    others.insert(others.end(), options.inputs.begin(), options.inputs.end());
    for (const auto& [name, other] : others) {
      // A terminal may be both standard input and an output.
      if (other == input_path("-") ? is_same_regular_file(path, other) : is_same_file(path, other))
        fail("--{} and --{} both name {}; give each its own file", owner, name, quote(other));
    }
    for (const std::string& other : options.other_inputs) {
      if (path != "-" && is_same_file(path, other))
        fail("--{} would replace {}; name another file", owner, quote(other));
    }
  }
}

}  // namespace cowrk::app
