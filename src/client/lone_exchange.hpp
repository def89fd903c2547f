#pragma once

#include "client/route.hpp"
#include "client/tracker_terms.hpp"

namespace cowrk::client {

/// Sends one request that is no part of the load, on a connection and an executor of its own, and waits for
/// its end or for the executor's stop flag. Throws a setup_error if the server's certificate is refused.
error exchange_alone(const options& how, route& to, const wire::request_batch& request,
                     response_sinks& reply);

}  // namespace cowrk::client
