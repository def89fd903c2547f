#include "system/output_claim.hpp"

#include <sys/stat.h>

#include <mutex>
#include <vector>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

std::mutex claims_mutex;
std::vector<output_claim*> claims;

}  // namespace

bool is_same_regular_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return ::stat(a.c_str(), &first) == 0 && S_ISREG(first.st_mode) && ::stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

output_claim::output_claim(std::string owner, std::string path)
    : owner_(std::move(owner)), path_(std::move(path)) {
  const std::lock_guard lock(claims_mutex);
  claims.push_back(this);
}

output_claim::~output_claim() {
  const std::lock_guard lock(claims_mutex);
  std::erase(claims, this);
}

void output_claim::refuse() const {
  fail("--{} would replace {}, which the run reads; name another file", owner_, quote(path_));
}

void require_unclaimed(const std::string& path) {
  const std::lock_guard lock(claims_mutex);
  for (output_claim* claim : claims) {
    if (!is_same_regular_file(claim->path_, path)) continue;
    claim->is_an_input_ = true;
    claim->refuse();
  }
}

}  // namespace cowrk
