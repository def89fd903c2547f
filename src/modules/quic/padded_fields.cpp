#include "modules/quic/padded_fields.hpp"

#include <dlfcn.h>
#include <nghttp3/nghttp3.h>

#include "text/strings.hpp"

namespace cowrk::quic {
namespace {

using field_check = int(const std::uint8_t*, std::size_t);

thread_local padded_field_listener* current_listener = nullptr;
/// nghttp3 checks each name just before its value.
thread_local std::string_view checked_name;

field_check* library_check(const char* name) {
  return reinterpret_cast<field_check*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

padded_field_listener::padded_field_listener() { current_listener = this; }
padded_field_listener::~padded_field_listener() { current_listener = nullptr; }

}  // namespace cowrk::quic

int nghttp3_check_header_name(const std::uint8_t* name, std::size_t len) {
  static auto* const is_valid = cowrk::quic::library_check("nghttp3_check_header_name");
  cowrk::quic::checked_name = {reinterpret_cast<const char*>(name), len};
  return is_valid(name, len);
}

int nghttp3_check_header_value(const std::uint8_t* value, std::size_t len) {
  using cowrk::quic::checked_name;
  using cowrk::quic::current_listener;
  static auto* const is_valid = cowrk::quic::library_check("nghttp3_check_header_value");
  if (is_valid(value, len) != 0) return 1;
  const std::string_view padded(reinterpret_cast<const char*>(value), len);
  const std::string_view bare = cowrk::trim(padded);
  if (current_listener != nullptr && !checked_name.starts_with(':') &&
      is_valid(reinterpret_cast<const std::uint8_t*>(bare.data()), bare.size()) != 0)
    current_listener->on_padded_field({checked_name, padded});
  return 0;
}
