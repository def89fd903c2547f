#include "cli/given_files.hpp"

#include <filesystem>
#include <span>

#include "cli/sweep_text.hpp"
#include "system/files.hpp"
#include "workloads/targets/multipart.hpp"

namespace cowrk::cli {
namespace {

bool is_read(file_role role) {
  return role == file_role::read || role == file_role::read_after_at || role == file_role::read_into_form;
}

/// The path may be in quotes, and settings such as ";type=" may follow it.
std::optional<std::string> path_of_form_part(std::string_view text) {
  try {
    return targets::form_part(text).value;
  } catch (const setup_error&) {
    // It is refused when the form is written, before its file is read.
    return std::nullopt;
  }
}

std::string path_of_proto(const arguments& given, const std::string& value) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::exists(value, ignored)) return value;
  std::vector<std::string> names{value};
  // A test file has put its own folder before the name.
  const std::string folder = fs::path(given.text("config")).parent_path() / "";
  if (!folder.empty() && value.starts_with(folder)) names.push_back(value.substr(folder.size()));
  for (const fs::path root : given.all("import-path")) {
    for (const std::string& name : names) {
      if (fs::is_regular_file(root / name, ignored)) return root / name;
    }
  }
  return value;
}

void add_file(named_files& files, const flag& entry, std::string_view value) {
  const std::optional<std::size_t> start = entry.path_start(value);
  if (!start) return;
  const std::optional<std::string> path =
      entry.file == file_role::read_into_form ? path_of_form_part(value) : std::string(value.substr(*start));
  if (path && (*path != "-" || is_read(entry.file))) files.emplace_back(entry.name, input_path(*path));
}

named_files files_where(const arguments& given, bool (*is_wanted)(file_role)) {
  named_files files;
  for (const flag* entry : given.entries()) {
    if (!is_wanted(entry->file)) continue;
    const std::span values(given.all(entry->name));
    for (const std::string& value : entry->has(flag::repeats) ? values : values.last(1))
      add_file(files, *entry, value);
  }
  return files;
}

}  // namespace

named_files files_read(const arguments& given) {
  named_files files = files_where(given, is_read);
  for (const std::string& text : given.all("sweep")) {
    const sweep_text sweep(text);
    if (sweep.entry == nullptr || !is_read(sweep.entry->file)) continue;
    for (const std::string_view value : sweep.values) {
      if (value != "off") add_file(files, *sweep.entry, value);
    }
  }
  for (auto& [name, path] : files) {
    if (name == "proto") path = path_of_proto(given, path);
  }
  files.insert(files.end(), given.expanded_files.begin(), given.expanded_files.end());
  return files;
}

named_files files_written(const arguments& given) {
  return files_where(given, [](file_role role) { return role == file_role::written; });
}

std::vector<std::string> proto_files(const arguments& given) {
  std::vector<std::string> paths = given.all("proto");
  for (std::string& path : paths) path = path_of_proto(given, path);
  return paths;
}

}  // namespace cowrk::cli
