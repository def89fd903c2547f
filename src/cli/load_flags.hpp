#pragma once

#include "cli/arguments.hpp"
#include "engine/plan.hpp"
#include "metrics/run_result.hpp"

namespace cowrk::cli {

/// The command line of `cowrk`.
const command& load_command();
const command& versus_syntax();
const command& compare_syntax();
const command& report_syntax();
const command& merge_syntax();
const command& import_syntax();
/// All of the above.
std::vector<const command*> cowrk_family();

/// The plan that the flags describe. The first operand is the URL. Throws a setup_error that names the flag.
engine::plan read_plan(const arguments& given);

/// The flags that shape the load, with their defaults filled in where results need them, and without secrets.
std::map<std::string, std::string> describe_settings(const arguments& given, const engine::plan& plan);

/// The settings in which the shards of one run may differ.
std::vector<std::string> per_machine_settings();

/// What is secret in a flag, or in another setting of a result.
secret_kind secret_of(std::string_view setting);

/// Masks what a result file holds of its command line: the words, the settings and the variant.
void mask_stored_command(metrics::run_result& result);

/// `words`, the first of which is the program's name, without secrets. They may come from a result file.
std::vector<std::string> mask_command_line(std::vector<std::string> words);

/// One of the values of a --sweep, without secrets.
std::string mask_swept_value(std::string_view flag_name, std::string_view value);

}  // namespace cowrk::cli
