#pragma once

#include "app/options.hpp"
#include "cli/arguments.hpp"

// The flags that ask for the server's side of the figures.
namespace cowrk::cli {

/// --group-by and --server-timing.
void read_grouping(const arguments& given, engine::plan& plan);
app::scrape_options read_scrapes(const arguments& given, const engine::plan& plan);

}  // namespace cowrk::cli
