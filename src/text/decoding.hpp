#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "text/byte_source.hpp"

namespace cowrk {

/// A text file's bytes as UTF-8, without a byte order mark. They are in the encoding that such a mark
/// declares, or else in `encoding`, or else in UTF-8. Anything else throws a setup_error with `name` and the
/// line.
std::string decode_text(std::string bytes, std::string_view name, const std::string& encoding = {});

/// The same for a file that is read in parts. Only if it is not in UTF-8 is it held whole.
byte_source decoded_text(byte_source bytes, std::string name, const std::string& encoding = {});

/// The same for bytes that need not be text. Nothing if they are not valid in that encoding.
std::optional<std::string> try_decode_text(std::string bytes, const std::string& encoding);

bool has_byte_order_mark(std::string_view bytes);

/// Throws a setup_error unless the system can read that encoding.
std::string checked_encoding(const std::string& name);

/// The line, counted from one, that holds the byte at `offset`.
std::size_t line_at(std::string_view text, std::size_t offset);

/// Returns the next line, which LF, CRLF or CR ends, and leaves the rest in `text`.
std::string_view take_line(std::string_view& text);

/// For a parser that knows only LF and CRLF: text whose lines all end in CR gets LF in their place.
std::string with_line_feeds(std::string text);

/// `trim`, and also the no-break and zero-width spaces that come with pasted text.
std::string_view trim_cell(std::string_view text);

}  // namespace cowrk
