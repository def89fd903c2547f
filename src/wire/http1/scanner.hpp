#pragma once

#include <span>
#include <string_view>

#include "wire/http1/head_verdict.hpp"

// Frames ordinary HTTP/1.1 responses, fast. It never finds fault: whatever is unusual or incomplete it leaves
// to the reference parsers, and on the rest it must agree with them.
namespace cowrk::wire {

/// Returns the size of the final head that starts `input` and fills in `verdict`, or returns zero.
using head_scanner = std::size_t (*)(std::string_view input, bool head_request, head_verdict& verdict);

/// Those that this processor can run, fastest first.
std::span<const head_scanner> head_scanners();

/// The size of the whole chunked body that starts `input`, if it has no extensions or trailers; otherwise
/// zero.
std::size_t scan_chunks(std::string_view input);

}  // namespace cowrk::wire
