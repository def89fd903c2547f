#pragma once

#include <string_view>

struct ssl_ctx_st;

namespace cowrk::net {

/// Offers only the suites in `list`, which has IANA's names, or OpenSSL's names and keywords. Without a
/// `version`, the list also decides which versions are offered. Throws a setup_error for a name that cannot
/// be used.
void set_ciphers(ssl_ctx_st* context, std::string_view list, std::string_view version);

}  // namespace cowrk::net
