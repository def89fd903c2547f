#include "system/subprocess.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <filesystem>

#include "core/errors.hpp"
#include "system/files.hpp"
#include "system/interrupt.hpp"
#include "text/strings.hpp"

namespace cowrk {

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets variables.
  return value != nullptr ? value : "";
}

std::optional<std::string> find_program(const std::string& name) {
  const auto runs = [](const std::string& path) {
    std::error_code ignored;
    return ::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
  };
  if (name.find('/') != std::string::npos) return runs(name) ? std::optional(name) : std::nullopt;
  const std::string search = environment("PATH").empty() ? "/usr/bin:/bin" : environment("PATH");
  for (const std::string_view directory : split(search, ':')) {
    std::string path = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
    if (runs(path)) return path;
  }
  return std::nullopt;
}

bool run_subprocess(const std::vector<std::string>& words, std::string* output) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);

  const descriptor capture(output != nullptr ? memfd_create("output", MFD_CLOEXEC) : -1);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (capture) posix_spawn_file_actions_adddup2(&actions, capture.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  // In a session of its own, so that an interrupt can end a compiler together with the programs that it runs.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int refusal = posix_spawn(&child, argv[0], &actions, &attributes, argv.data(), environ);
  child_group = child;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (refusal != 0) fail("cannot run {}: {}", quote(words[0]), describe_errno(refusal));

  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  child_group = 0;
  if (capture) *output = read_file(fmt::format("/proc/self/fd/{}", capture.get()));
  return status == 0;
}

}  // namespace cowrk
