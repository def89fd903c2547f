#pragma once

#include "app/output_options.hpp"

// Keeps the verdict of an earlier run from standing for one that has no result. These never replace a file
// that is not cowrk's own, and never throw: opening the outputs names a path that is bad.
namespace cowrk::app {

/// Before a run: fails the reports that an earlier one has left, so that it does not matter how this one
/// ends. What they held is kept in `options`.
void withdraw_reports(output_options& options);

/// After a failure to start: writes failed reports, also where there are none yet.
void fail_reports(output_options& options, const std::string& reason);

/// Before a shard's run: marks its earlier result as failed, since `merge` would take it for this run's. The
/// figures stay.
void withdraw_shard(output_options& options);

/// Puts back what one of those two has replaced.
void restore_withdrawn(const output_options& options, const std::string& path);

}  // namespace cowrk::app
