#pragma once

#include "cli/arguments.hpp"
#include "net/tls.hpp"
#include "workloads/targets/target_store.hpp"

namespace cowrk::cli {

void read_tls(const arguments& given, net::tls_options& tls);

/// Unless the flags say otherwise, has certificates verified if the run could send anything private.
/// `listed` may be null.
void protect_private_data(const arguments& given, const targets::shared_targets& listed, bool has_scenarios,
                          net::tls_options& tls);

}  // namespace cowrk::cli
