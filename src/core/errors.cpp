#include "core/errors.hpp"

#include <cctype>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>

namespace cowrk {

error system_error(int number) {
  switch (number) {
    case ETIME: return errors::timeout;
    case ECANCELED: return errors::cancelled;
    case ECONNREFUSED: return errors::connection_refused;
    case ECONNRESET: return errors::connection_reset;
    case EPIPE: return errors::broken_pipe;
    case EAGAIN: return errors::would_block;
    case EMFILE:
    case ENFILE: return errors::out_of_descriptors;
    case EADDRNOTAVAIL:
    case EADDRINUSE: return errors::out_of_local_ports;
    case EDOM: return errors::past_select_limit;
    // A socket gives these two only on the xdp executor.
    case EXDEV: return error("xdp_server_behind_another_interface");
    case E2BIG: return error("xdp_too_many_servers");
    default: return named_error(describe_errno(number));
  }
}

error named_error(std::string_view words) {
  std::string name;
  for (const unsigned char letter : words) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(std::tolower(letter));
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();

  static std::mutex guard;
  static std::set<std::string> names;
  const std::lock_guard lock(guard);
  return error(names.insert(std::move(name)).first->c_str());
}

std::string describe_errno(int number) { return std::generic_category().message(number); }

}  // namespace cowrk
