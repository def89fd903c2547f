#pragma once

#include "sim/history.hpp"

namespace cowrk::sim {

/// Throws a setup_error unless `drawn` has an owner for each arrival of the thread's backlog, and for
/// scenarios keeps to their weights and to what their iterations began with.
void check_division(const trial& what, const history& past, const std::vector<request_facts>& drawn);

}  // namespace cowrk::sim
