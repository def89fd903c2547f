#pragma once

#include <string>
#include <string_view>

namespace cowrk::targets {

/// A text file's bytes as UTF-8, whatever it was saved as, without a byte-order mark.
/// `name` is for messages. Throws a setup_error if it is not text.
std::string decode_text(std::string bytes, std::string_view name);

/// Returns the next line, which LF, CRLF or CR ends, and leaves the rest in `text`.
std::string_view take_line(std::string_view& text);

/// `trim`, and also the no-break and zero-width spaces that come with pasted text.
std::string_view trim_cell(std::string_view text);

}  // namespace cowrk::targets
