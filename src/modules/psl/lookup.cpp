#include <libpsl.h>

#include "client/public_suffixes.hpp"

extern "C" cowrk::client::is_public_suffix_function cowrk_is_public_suffix;

bool cowrk_is_public_suffix(const char* domain) { return psl_is_public_suffix(psl_builtin(), domain) != 0; }
