#pragma once

#include <string>
#include <string_view>

namespace cowrk::model {

/// How one API wants to be asked.
struct model_api {
  /// How a URL's path ends.
  std::string_view path;
  /// What takes the place of that ending, for the list of models.
  std::string_view models_path;
  /// The member that holds the prompt, and whether that is a list of messages or one text.
  std::string_view prompt_member;
  bool has_messages;
  /// The member that limits the output, and the object that it is in, if any.
  std::string_view limit_member;
  std::string_view limit_parent;
  /// Whether a stream states its usage only if it is asked to.
  bool needs_stream_options;
  /// The lowest limit that it takes.
  unsigned least_output = 1;
};

/// The API that this path and query name. Throws a setup_error if there is none.
const model_api& api_at(std::string_view target);

/// Where the server of that path and query lists its models.
std::string models_target(std::string_view target);

}  // namespace cowrk::model
