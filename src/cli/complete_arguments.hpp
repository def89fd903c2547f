#pragma once

#include "cli/arguments.hpp"
#include "workloads/targets/body.hpp"

// Adds to the command line what it refers to: a test file, files of headers, and the environment.
namespace cowrk::cli {

/// Once for a command, before anything else reads the flags.
void complete_arguments(arguments& given);

/// Reads the variables, and fills in the flags' constant placeholders. It may be called again.
void fill_flags(arguments& given);

/// Once for each run, since a sweep may change the flags. It needs the URL among the operands.
/// With `fills_once`, the workload takes the URL, the headers and the body as they are, and no template.
void complete_request_flags(arguments& given, bool fills_once);

/// Which placeholders are filled in, and how text files are read.
targets::text_rules text_rules_of(const arguments& given);

/// Notes that the command line gives this value, which so wins over what a file says.
void note_typed(arguments& given, const std::string& name, const std::string& value);

/// Whether the first operand is a URL, and not a script's argument.
bool has_url(const arguments& given);

}  // namespace cowrk::cli
