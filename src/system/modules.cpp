#include "system/modules.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <span>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

struct module_entry {
  std::string_view name;
  std::string_view feature;
  std::string_view packages;
};

constexpr std::array modules{
    module_entry{"protobuf", "grpc", "libprotobuf-dev and libprotoc-dev"},
    module_entry{"xdp", "xdp", "libxdp-dev, libbpf-dev and libmnl-dev"},
    module_entry{"quic", "http3",
                 "libngtcp2-dev, libngtcp2-crypto-gnutls-dev, libnghttp3-dev and libgnutls28-dev"},
    module_entry{"html", "html", "libgumbo-dev"},
    module_entry{"psl", "psl", "libpsl-dev"},
    module_entry{"regex", "regex", "libre2-dev"}};

bool was_built(std::string_view name) {
  const std::vector<std::string_view> built = split(COWRK_MODULES, ',');
  return std::find(built.begin(), built.end(), name) != built.end();
}

/// Looks along the run path of the program or library that holds this code. dlopen would use its caller's,
/// and in a program with a sanitizer its caller is that sanitizer's library.
std::string path_of(const std::string& file) {
  Dl_info place{};
  void* holder = nullptr;
  Dl_serinfo size{};
  if (dladdr1(&modules, &place, &holder, RTLD_DL_LINKMAP) == 0 ||
      dlinfo(holder, RTLD_DI_SERINFOSIZE, &size) != 0)
    return file;
  // The folders and their names follow the first item.
  std::vector<Dl_serinfo> found(size.dls_size / sizeof size + 1, size);
  dlinfo(holder, RTLD_DI_SERINFO, found.data());
  for (const Dl_serpath& folder : std::span(&found.front().dls_serpath[0], size.dls_cnt)) {
    std::string path = fmt::format("{}/{}", folder.dls_name, file);
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return file;
}

}  // namespace

void* module_symbol(std::string_view name, const char* symbol) {
  const module_entry& entry = *std::find_if(modules.begin(), modules.end(),
                                            [&](const module_entry& each) { return each.name == name; });
  if (!was_built(name))
    fail("this cowrk was built without {}; install {}, and build it again", entry.feature, entry.packages);
  // It is never unloaded.
  void* const handle = dlopen(path_of(fmt::format("cowrk-{}.so", name)).c_str(), RTLD_NOW);
  void* const address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (address == nullptr) fail("cannot load the module for {}: {}", entry.feature, dlerror());
  return address;
}

std::string describe_modules() {
  std::vector<std::string> features;
  features.reserve(modules.size());
  for (const module_entry& entry : modules)
    features.push_back(fmt::format("{}{}", was_built(entry.name) ? '+' : '-', entry.feature));
  return join(features, " ");
}

}  // namespace cowrk
