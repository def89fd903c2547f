#include "importers/curl_files.hpp"

#include <filesystem>
#include <utility>

#include "core/errors.hpp"
#include "importers/importers.hpp"
#include "importers/shell_output.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {

std::string normal_path(const std::string& path) {
  return std::filesystem::path(path).lexically_normal().string();
}

std::string path_for_test(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const bool is_saved_here =
      fs::equivalent(fs::canonical("/dev/stdout", ignored).parent_path(), ".", ignored);
  return is_saved_here || !is_regular_file(path) ? path : fs::absolute(path).string();
}

void curl_files::write(const std::string& path, std::optional<std::string> content) {
  if (!path.empty() && path != "-" && !path.starts_with("/dev/"))
    written_[normal_path(path)] = std::move(content);
}

shell_input curl_files::take_input() {
  // What reads it a second time finds nothing left.
  shell_input input = std::exchange(input_, {input_kind::text});
  if (input.from == input_kind::unknown) {
    fail(
        "curl's standard input comes from a command, or holds a $ or a ` that a shell would expand, and "
        "cowrk runs nothing; save it in a file, and name that");
  }
  if (input.from != input_kind::inherited) return input;
  if (!std::exchange(may_read_input_, false) || !is_regular_file("/dev/stdin"))
    fail("curl would read its standard input here; name a file, or add < FILE or a here-document");
  return {input_kind::text, read_regular_file("/dev/stdin")};
}

shell_input curl_files::locate(const std::string& path) {
  shell_input place =
      path == "-" || path == "/dev/stdin" ? take_input() : shell_input{input_kind::file, path};
  if (place.from == input_kind::text) return place;
  if (place.value.empty()) fail("a file has no name");
  if (has_variable(place.value))
    fail("a shell would expand a $ in a file's name here; write the name itself");
  if (place.value == "/dev/null") return {input_kind::text};
  const auto earlier = written_.find(normal_path(place.value));
  if (earlier == written_.end()) {
    refuse_special_file(place.value);
    return place;
  }
  const std::optional<std::string>& content = earlier->second;
  if (!content)
    fail("an earlier command writes {}, and cowrk runs nothing; import the commands apart",
         quote(place.value));
  return {input_kind::text, *content};
}

std::string curl_files::read(const std::string& path) {
  const shell_input place = locate(path);
  if (place.from == input_kind::text) return place.value;
  add_copied(place.value);
  return read_regular_file(place.value);
}

}  // namespace cowrk::importers
