#pragma once

#include <functional>

#include "text/json_document.hpp"

namespace cowrk {

using json_document = detail::json_document;

/// Whether it starts as a JSON array or object does, and not as a placeholder or a name in brackets.
bool looks_like_json(std::string_view text);

/// Whether it is one valid array or object. Of a long text, only the first MiB is read.
bool is_json_container(std::string_view text);

/// Throws a setup_error that names the file and the line, unless `text` is JSON. It starts on line
/// `first_line`.
void parse_json(json_document& into, std::string_view text, std::string_view name,
                std::size_t first_line = 1);

using record_reader =
    std::function<void(const json_document& document, json_document::position record, std::size_t line)>;

/// Calls `read` for each line of JSON, or for each item of an array, which may be an object's only member.
/// A setup_error from it gets the file and the line in front.
void for_each_record(std::string_view text, std::string_view name, const record_reader& read);

}  // namespace cowrk
