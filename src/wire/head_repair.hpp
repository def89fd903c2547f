#pragma once

#include <string>
#include <string_view>

// Rewrites what wrk accepts and Beast does not. Only responses that Beast balks at come here.
namespace cowrk::wire {

/// With CRLF line ends, a regular status line, unfolded fields, and a plain Connection and Transfer-Encoding.
std::string repaired_head(std::string_view head);

/// `chunks` from its first size on, without the padding or extension behind that. Empty if it has neither.
/// If it follows a chunk, it must begin with that chunk's line end.
std::string without_chunk_extension(std::string_view chunks, bool follows_chunk);

}  // namespace cowrk::wire
