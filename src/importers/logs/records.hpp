#pragma once

#include "text/byte_source.hpp"

namespace cowrk::importers::logs {

/// `bytes` unpacked, if they start as gzip or zstd does. A file that is cut short or damaged is an error.
byte_source unpacked(byte_source bytes, std::string name);

struct record {
  std::string_view text;
  std::size_t line = 0;
  /// Whether the log ends before the record does.
  bool is_cut = false;
};

/// Calls `visit` for each line that is not blank. If the log is an array in JSON, or has objects that take
/// several lines each, it gets the objects instead.
void for_each_record(const byte_source& text, std::string_view name,
                     const std::function<void(const record&)>& visit);

}  // namespace cowrk::importers::logs
