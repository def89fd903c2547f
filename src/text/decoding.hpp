#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cowrk {

/// A text file's bytes as UTF-8, whatever it was saved as, without a byte-order mark.
/// `name` is for messages. Throws a setup_error if it is not text.
std::string decode_text(std::string bytes, std::string_view name);

/// A body as UTF-8, if it is text with a placeholder in it. Any other is to be sent byte for byte.
std::optional<std::string> decode_template(std::string_view bytes, std::string_view name);

/// The line, counted from one, that holds the byte at `offset`.
std::size_t line_at(std::string_view text, std::size_t offset);

/// Returns the next line, which LF, CRLF or CR ends, and leaves the rest in `text`.
std::string_view take_line(std::string_view& text);

/// `trim`, and also the no-break and zero-width spaces that come with pasted text.
std::string_view trim_cell(std::string_view text);

}  // namespace cowrk
