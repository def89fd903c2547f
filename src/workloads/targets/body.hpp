#pragma once

#include "text/text_template.hpp"

namespace cowrk::targets {

/// How a run reads the text that it sends.
struct text_rules {
  placeholders filled = placeholders::known;
  /// Of files that have no byte order mark; empty for UTF-8.
  std::string encoding;
  variables vars;

  /// Throws a setup_error if a placeholder in it varies.
  [[nodiscard]] std::string constant(std::string_view text, text_context where = text_context::raw) const {
    return fill_constants(text, where, filled, vars);
  }
};

/// A body as it is to be sent.
struct body_content {
  std::shared_ptr<const std::string> bytes;
  /// Whether it has placeholders to fill in.
  bool is_template = false;
};

/// Whether it holds bytes that no text does.
bool is_binary(std::string_view bytes);

/// A file that has a placeholder, or that is to be sent as JSON, is text, and becomes UTF-8. Any other stays
/// as it is. `type` is null without a Content-Type. Throws a setup_error.
body_content body_from_file(std::shared_ptr<const std::string> bytes, std::string_view name,
                            const std::string* type, const text_rules& rules);

/// The path of a file that a list or a test file names. It is looked for beside that, and then in the working
/// directory.
std::string locate_file(const std::string& file, const std::string& named_in);

/// For text that is sent with the double braces in it that are not known placeholders.
void warn_of_unknown_placeholder(std::string_view text);

}  // namespace cowrk::targets
