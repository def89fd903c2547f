#include "client/public_suffixes.hpp"

#include "system/modules.hpp"

namespace cowrk::client {
namespace {

is_public_suffix_function* suffix_test() {
  static auto* const test = module_function<is_public_suffix_function>("psl", "cowrk_is_public_suffix");
  return test;
}

}  // namespace

void load_public_suffixes() { suffix_test(); }

bool is_public_suffix(const std::string& domain) { return suffix_test()(domain.c_str()); }

}  // namespace cowrk::client
