#include "workloads/scenario/build_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "core/embedded.hpp"
#include "core/errors.hpp"
#include "net/tls.hpp"
#include "system/files.hpp"
#include "system/subprocess.hpp"
#include "text/strings.hpp"
#include "workloads/scenario/gcc12_lint.hpp"

namespace cowrk {

embedded_files public_headers();

namespace scenarios {
namespace {

namespace fs = std::filesystem;
using word_list = std::vector<std::string>;

word_list words_of(const std::string& text) {
  word_list words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

std::string version_of(word_list compiler) {
  std::string version;
  compiler.emplace_back("--version");
  run_subprocess(compiler, &version);
  return version;
}

bool is_gcc12(std::string_view version) {
  return version.find("Free Software Foundation") != std::string_view::npos &&
         version.substr(0, version.find('\n')).find(") 12.") != std::string_view::npos;
}

/// A newer GCC or a Clang, if one is installed.
std::optional<std::string> better_than_gcc12() {
  for (const auto& [family, oldest] : {std::pair{"g++", 13}, {"clang++", 16}}) {
    for (int version = 30; version >= oldest; --version) {
      if (auto path = find_program(fmt::format("{}-{}", family, version))) return path;
    }
  }
  return find_program("clang++");
}

/// The compiler's path, and any words that $CXX puts after it.
word_list find_compiler() {
  word_list compiler = words_of(environment("CXX"));
  const word_list candidates =
      compiler.empty() ? word_list{"c++", "g++", "clang++"} : word_list{compiler.front()};
  for (const std::string& name : candidates) {
    const auto path = find_program(name);
    if (!path) continue;
    if (compiler.empty())
      return {is_gcc12(version_of({*path})) ? better_than_gcc12().value_or(*path) : *path};
    compiler.front() = *path;
    return compiler;
  }
  fail("a C++ scenario needs a compiler, and {} was not found; install g++ or clang++, or set CXX",
       quote(candidates.front()));
}

/// Code in the cache gets run, so nobody else may be able to write there.
fs::path private_cache() {
  fs::path base = environment("XDG_CACHE_HOME");
  if (!base.is_absolute()) base = fs::path(environment("HOME")) / ".cache";
  std::error_code problem;
  if (base.is_absolute()) fs::create_directories(base, problem);
  const bool usable = base.is_absolute() && ::access(base.c_str(), W_OK) == 0;
  fs::path cache = usable ? base / "cowrk" : fs::temp_directory_path() / fmt::format("cowrk-{}", geteuid());

  struct stat status{};
  if ((::mkdir(cache.c_str(), 0700) != 0 && errno != EEXIST) || ::lstat(cache.c_str(), &status) != 0) {
    fail("cannot make the cache {}: {}; set XDG_CACHE_HOME", quote(cache.string()), describe_errno(errno));
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 022U) != 0) {
    fail("the cache {} is not a directory that only you can write to; remove it, or set XDG_CACHE_HOME",
         quote(cache.string()));
  }
  return cache;
}

std::string identity_of(const std::string& program) {
  struct stat status{};
  ::stat(program.c_str(), &status);
  return fmt::format("{} {}.{}\n", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/// The files that a compiler's -MD rule lists.
word_list prerequisites_of(std::string_view rule) {
  take_until(rule, ':');
  word_list paths(1);
  for (std::size_t i = 0; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      paths.back() += rule[++i];
    } else if (rule[i] != ' ' && rule[i] != '\n' && pair != "\\\n") {
      paths.back() += rule[i];
    } else if (!paths.back().empty()) {
      paths.emplace_back();
    }
  }
  if (paths.back().empty()) paths.pop_back();
  return paths;
}

class cache_entry {
 public:
  explicit cache_entry(const std::string& source) : source_(source), command_(find_compiler()) {
    compiler_version_ = version_of(command_);
    directory_ = private_cache() / net::sha256_hex(source + '\n' + join(command_, " ")).substr(0, 32);
    fs::create_directories(directory_ / "include/cowrk");

    // Hidden, or a global called `login` would be bound to the C library's function of that name.
    command_.insert(command_.end(), {"-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-shared", "-pipe",
                                     "-I" + path("include"), "-MD", "-MT", "scenario", "-MF", path("inputs"),
                                     "-o", path("draft.so"), source});
    for (std::string& flag : words_of(environment("CXXFLAGS"))) command_.push_back(std::move(flag));
    command_.emplace_back("-lfmt");
  }

  [[nodiscard]] std::string path(std::string_view name) const { return directory_ / name; }

  [[nodiscard]] bool is_fresh() const {
    try {
      return fs::exists(path("scenario.so")) && read_file(path("fingerprint")) == fingerprint();
    } catch (const setup_error&) {
      return false;
    }
  }

  void build() const {
    fs::remove(path("fingerprint"));
    for (const embedded_file& header : public_headers())
      output_file(directory_ / "include/cowrk" / header.name).replace(header.content);
    output_file(path("started")).replace("");
    if (!run_subprocess(command_)) fail("{} did not compile", quote(source_));
    fs::rename(path("draft.so"), path("scenario.so"));
    // A file that was saved while the compiler ran may not be the one that it read.
    const std::string print = fingerprint();
    const word_list files = inputs();
    const auto changed = [&](const std::string& file) {
      const auto saved = fs::last_write_time(file);
      return saved > fs::last_write_time(path("started")) && saved <= fs::file_time_type::clock::now();
    };
    if (std::none_of(files.begin(), files.end(), changed)) output_file(path("fingerprint")).replace(print);
  }

  void refuse_what_gcc12_miscompiles() const {
    if (!is_gcc12(compiler_version_)) return;
    for (const std::string& file : inputs()) {
      if (file != source_ && (file.starts_with("/usr/") || file.starts_with(directory_.string()))) continue;
      for (const risky_await& risk : find_risky_awaits(read_file(file))) {
        fail(
            "{}:{}: GCC 12 can miscompile {}; give the value a name first (auto r = co_await x;), or install "
            "Clang or a newer GCC",
            file, risk.line, risk.form);
      }
    }
  }

 private:
  [[nodiscard]] word_list inputs() const { return prerequisites_of(read_file(path("inputs"))); }

  [[nodiscard]] std::string fingerprint() const {
    std::string facts = join(command_, "\n") + compiler_version_ + identity_of(command_.front()) +
                        COWRK_VERSION + identity_of("/proc/self/exe") + environment("CPATH") +
                        environment("CPLUS_INCLUDE_PATH");
    for (const embedded_file& header : public_headers()) facts += header.content;
    for (const std::string& file : inputs()) facts += file + net::sha256_hex(read_file(file));
    return net::sha256_hex(facts);
  }

  std::string source_;
  word_list command_;
  std::string compiler_version_;
  fs::path directory_;
};

}  // namespace

built_scenario build_scenario(const std::string& source) {
  // An unreadable file gets a plain message, before any compiler is looked for.
  read_file(source);
  const cache_entry entry(source);
  descriptor lock(::open(entry.path("lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600));
  if (!lock || ::flock(lock.get(), LOCK_EX) != 0)
    fail("cannot lock {}: {}", quote(entry.path("lock")), describe_errno(errno));
  if (!entry.is_fresh()) entry.build();
  entry.refuse_what_gcc12_miscompiles();
  return {entry.path("scenario.so"), std::move(lock)};
}

}  // namespace scenarios
}  // namespace cowrk
