#pragma once

#include "io/executor.hpp"

namespace cowrk::io {

/// It attaches to an interface in `prepare_for`, or else at its first connect.
std::unique_ptr<executor> make_xdp_executor(const executor_options& options);

/// Throws a setup_error that names the mend, unless that executor could reach the server. It sends nothing.
void require_xdp_route(address_view server, address_view local);

}  // namespace cowrk::io
