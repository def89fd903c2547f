#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

// Finds secrets in text of any form, by their names and their shapes.
namespace cowrk::secrets {

/// `is_credential` is false for a value that only may be one, such as that of an unknown header.
using secret_visitor = std::function<void(std::string_view secret, bool is_credential)>;

/// Masks tokens, and the values of credential-like names in JSON, XML, HTML, forms and URLs.
std::string mask_named_secrets(std::string_view text, const secret_visitor& visit = {});

enum class head_kind : std::uint8_t {
  /// Only the headers that are known to hold no secret are shown.
  strict,
  /// Only those that are named like a credential are masked.
  lenient,
};

/// The same for the head of a request or a response, whose headers may be masked whole.
std::string mask_head(std::string_view head, head_kind kind, const secret_visitor& visit = {});

/// Where the head of an HTTP request or response ends in `message`. Zero for a message that is neither.
std::size_t head_size(std::string_view message);

}  // namespace cowrk::secrets
