#pragma once

#include "workloads/targets/request_set.hpp"

// Tells the filter of secrets what targets and data hold.
namespace cowrk::targets {

/// Those in the requests, and in each column whose values land where a secret stands.
void teach_secrets(const request_set& set);
/// Those in each column that is named like a credential.
void teach_secrets(const data_table& data);

}  // namespace cowrk::targets
