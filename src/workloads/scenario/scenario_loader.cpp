#include "workloads/scenario/scenario_loader.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "core/errors.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"
#include "workloads/scenario/build_cache.hpp"
#include "workloads/scenario/name_clash.hpp"

namespace cowrk::scenarios {
namespace {

/// The flag that makes a library's own globals win, if it needs that.
int binding_for(std::string_view content, const std::string& shown) {
  const std::string clash = find_name_clash(content);
  if (clash.empty()) return 0;
#ifndef COWRK_SANITIZED
  // With that flag, one that links to cowrk's library would register its scenarios there, and not here.
  if (content.find("libcowrk.so") == std::string_view::npos) return RTLD_DEEPBIND;
#endif
  fail("{} has a global {}, and so has a system library; build it with -fvisibility=hidden", quote(shown),
       quote(clash));
}

scenario_set open_library(const std::string& library, const std::string& shown) {
  const std::string content = read_file(library);
  // Never closed: its functions are in use for as long as the process runs.
  if (dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | binding_for(content, shown)) == nullptr) {
    const std::string_view problem = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread.
    if (problem.find("_ZN5cowrk6detail") != std::string_view::npos)
      fail("{} was built for another version of cowrk; rebuild it", quote(shown));
    fail("cannot load {}: {}; if it was built for another version of cowrk, rebuild it", quote(shown),
         problem);
  }
  scenario_set set = take_registered();
  if (set.scenarios.empty())
    fail("{} has no scenario; register one with COWRK_SCENARIO(function)", quote(shown));
  // A library names each function that it calls.
  set.may_take_rows = content.find("next_row") != std::string::npos;
  return set;
}

}  // namespace

script_kind kind_of_script(const std::string& path) {
  const std::string extension = std::filesystem::path(path).extension();
  if (extension == ".cpp" || extension == ".cc" || extension == ".cxx") return script_kind::source;
  std::string magic(4, '\0');
  // Reading from a pipe would use its first bytes up.
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) std::ifstream(path).read(magic.data(), 4);
  return extension == ".so" || magic == "\177ELF" ? script_kind::built : script_kind::lua;
}

scenario_set load_scenarios(const std::string& path) {
  // A library registers its scenarios only the first time that it is opened.
  static std::map<std::string, scenario_set> loaded;
  const std::string whole_path = std::filesystem::absolute(path).lexically_normal();
  if (const auto known = loaded.find(whole_path); known != loaded.end()) return known->second;
  if (kind_of_script(path) == script_kind::built)
    return loaded.emplace(whole_path, open_library(whole_path, path)).first->second;
  const built_scenario built = build_scenario(whole_path);
  return loaded.emplace(whole_path, open_library(built.library, path)).first->second;
}

}  // namespace cowrk::scenarios
