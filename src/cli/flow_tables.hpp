#pragma once

#include "cli/toml_keys.hpp"
#include "workloads/flow/definition.hpp"

// Reads the [[step]] and [[flow]] tables of a test file. docs/flows.md has the format.
namespace cowrk::cli {

/// `key` is "step" or "flow". Throws a setup_error that names the line.
void read_flow_tables(const toml::key& key, const toml::node& value, const toml_places& places,
                      flows::flow_file& into);

/// After the last of those: steps that stand in no [[flow]] become one, or the start of all.
void complete_flows(flows::flow_file& file);

}  // namespace cowrk::cli
