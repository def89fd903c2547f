#pragma once

#include "cli/arguments.hpp"
#include "text/byte_source.hpp"
#include "workloads/flow/definition.hpp"
#include "workloads/targets/target_store.hpp"

namespace cowrk::cli {

/// A test in TOML. docs/traffic.md and docs/flows.md have the format.
struct test_file {
  struct setting {
    /// A long flag's name, or "url".
    std::string name;
    /// Empty for a switch that is off. Paths are relative to the working directory.
    std::vector<std::string> values;
    std::size_t line = 0;
  };

  /// Throws a setup_error that names the file, the line and the cause.
  test_file(byte_source text, std::string name);

  /// Empty if it has none.
  [[nodiscard]] std::string url() const;

  /// A path that it names, as seen from the working directory.
  [[nodiscard]] std::string beside(const std::string& named) const;

  std::string path;
  /// Those of [vars], in the order of their lines. Each has one value.
  std::vector<setting> vars;
  std::vector<setting> settings;
  /// Null if it has none.
  targets::shared_targets targets;
  /// Stands for those in a result.
  std::string targets_digest;
  /// The same for its steps.
  std::shared_ptr<const flows::flow_file> flows;
  std::string flows_digest;
};

/// The outputs that a test file names, even if it would be refused. None if it is not TOML.
named_files files_written_by(const std::string& path);

}  // namespace cowrk::cli
